//! Tokens that their issuer marks with a prefix.

use super::Span;
use super::scan::run_end;

struct Shape {
    prefixes: &'static [&'static str],
    /// The fewest characters after the prefix.
    length: usize,
    /// What those may hold besides letters and digits.
    punctuation: &'static [u8],
}

const SHAPES: &[Shape] = &[
    Shape {
        prefixes: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        length: 20,
        punctuation: b"_",
    },
    Shape {
        prefixes: &["AKIA", "ASIA", "sk_live_", "sk_test_", "rk_live_"],
        length: 16,
        punctuation: b"",
    },
    Shape {
        prefixes: &[
            "npm_",
            "hf_",
            "rubygems_",
            "dop_v1_",
            "shpat_",
            "sqp_",
            "squ_",
            "sqa_",
            "AKCp",
            "cmVmdGtu",
            "AGE-SECRET-KEY-",
            "gsk_",
            "lin_api_",
            "bkua_",
            "pul-",
        ],
        length: 30,
        punctuation: b"",
    },
    Shape {
        prefixes: &[
            "glpat-",
            "gldt-",
            "glrt-",
            "glcbt-",
            "glptt-",
            "pypi-Ag",
            "AIza",
            "GOCSPX-",
            "xoxb-",
            "xoxp-",
            "xoxa-",
            "xoxs-",
            "xapp-",
            "sk-",
            "dckr_pat_",
            "dckr_oat_",
            "tskey-",
            "nvapi-",
        ],
        length: 20,
        punctuation: b"_-",
    },
    // The last is a JSON Web Token.
    Shape {
        prefixes: &["SG.", "ya29.", "hvs.", "eyJ"],
        length: 30,
        punctuation: b"_-.",
    },
    // The last two are an OpenSSH key and a PEM block, in base64.
    Shape {
        prefixes: &["sntrys_", "ATATT", "b3BlbnNzaC1rZXk", "LS0tLS1CRUdJTi"],
        length: 30,
        punctuation: b"_-+/=",
    },
    Shape {
        prefixes: &["hooks.slack.com/services/", "discord.com/api/webhooks/"],
        length: 30,
        punctuation: b"_-/",
    },
];

/// For each first byte, a bit for each second byte that some prefix has: most words stop here.
const OPENINGS: [u128; 128] = {
    let mut openings = [0; 128];
    let mut shape = 0;
    while shape < SHAPES.len() {
        let mut index = 0;
        while index < SHAPES[shape].prefixes.len() {
            let prefix = SHAPES[shape].prefixes[index].as_bytes();
            openings[prefix[0] as usize] |= 1 << prefix[1];
            index += 1;
        }
        shape += 1;
    }
    openings
};

pub fn starting_at(text: &[u8], start: usize) -> Option<Span> {
    let &[first @ 0..128, second @ 0..128, ..] = &text[start..] else {
        return None;
    };
    if OPENINGS[usize::from(first)] >> second & 1 == 0 {
        return None;
    }
    SHAPES.iter().find_map(|shape| {
        let prefix = shape
            .prefixes
            .iter()
            .find(|prefix| text[start..].starts_with(prefix.as_bytes()))?;
        let body = start + prefix.len();
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || shape.punctuation.contains(&byte);
        let sample = &text[body..run_end(&text[..text.len().min(body + 64)], body, fits)];
        (sample.len() >= shape.length && !is_a_name(sample))
            .then(|| start..run_end(text, body, fits))
    })
}

/// Short lower-case words, as in the key type `sk-ecdsa-sha2-nistp256-cert-v01`.
fn is_a_name(body: &[u8]) -> bool {
    !body.iter().any(u8::is_ascii_uppercase)
        && body
            .split(|byte| !byte.is_ascii_alphanumeric())
            .all(|word| word.len() < 12)
}
