//! Version numbers, and the ranges that package managers write.

/// `[18, 17, 0]` for `v18.17.0-rc1`. Empty for a text that starts with no number.
pub fn numbers(version: &str) -> Vec<u32> {
    let version = version.trim_start_matches('v');
    let end = version.find(|it: char| !it.is_ascii_digit() && it != '.');
    let parts = version[..end.unwrap_or(version.len())].split('.');
    parts.map_while(|part| part.parse().ok()).collect()
}

/// Nothing but what a version is made of, so that it is safe to write into a command.
pub fn is_plain(version: &str) -> bool {
    !numbers(version).is_empty()
        && version
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || ".:+~-_".contains(it))
}

/// Whether the latest release of a series, such as `18` or `3.11`, is in a range such as `^18.17 || >=20`.
pub fn meets(series: &[u32], range: &str) -> bool {
    range
        .split(['|', '/'])
        .flat_map(|it| it.split(" or "))
        .any(|choice| {
            let (mut rest, mut bounds) = (choice, Vec::new());
            while let Some(start) = rest.find(|it: char| it.is_ascii_digit()) {
                let sign = rest[..start]
                    .trim_end_matches([' ', 'v'])
                    .rsplit([' ', ','])
                    .next()
                    .unwrap_or_default();
                let end = rest[start..]
                    .find([' ', ','])
                    .map_or(rest.len(), |length| start + length);
                let is_open = rest[start..end].ends_with('+');
                bounds.push(fits(
                    series,
                    if is_open { ">=" } else { sign },
                    &numbers(&rest[start..end]),
                ));
                rest = &rest[end..];
            }
            !bounds.is_empty() && bounds.iter().all(|&it| it)
        })
}

fn fits(series: &[u32], sign: &str, bound: &[u32]) -> bool {
    let shared = series.len().min(bound.len());
    let order = series[..shared].cmp(&bound[..shared]);
    let keeps = |count: usize| {
        series
            .iter()
            .zip(bound)
            .take(count)
            .all(|(one, other)| one == other)
    };
    match sign {
        ">=" => order.is_ge(),
        ">" => order.is_gt() || order.is_eq() && bound.len() > series.len(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        "!=" => order.is_ne(),
        "^" => order.is_ge() && keeps(1),
        "~" => order.is_ge() && keeps(2),
        "~>" | "~=" => order.is_ge() && keeps(bound.len().max(2) - 1),
        _ => order.is_eq(),
    }
}
