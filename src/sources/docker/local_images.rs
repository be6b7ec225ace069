//! A log gives no digest for a base image that was built on this machine, so the engine is asked.

use rustc_hash::FxHashMap;

use super::client::{Client, ask};
use crate::log::Log;

const MAX_IMAGES: usize = 4;
/// As Docker shows an id. A digest is longer, so the two are never compared.
const ID_DIGITS: usize = 12;

/// Only for a build that has just ended, since a tag can move.
pub fn add_image_ids(log: &mut Log, client: &Client) {
    let mut ids = FxHashMap::<String, Option<String>>::default();
    let steps = log.builds.iter_mut().flat_map(|build| &mut build.steps);
    for step in steps.filter(|step| step.image_digest.is_none()) {
        if let Some(image) = step.name.image()
            && (ids.len() < MAX_IMAGES || ids.contains_key(image))
        {
            let id = ids
                .entry(image.to_owned())
                .or_insert_with(|| id_of(image, client));
            step.image_digest.clone_from(id);
        }
    }
}

fn id_of(image: &str, client: &Client) -> Option<String> {
    let mut inspect = client.docker();
    inspect.args(["image", "inspect", "--format={{.Id}}", "--", image]);
    let id = String::from_utf8(ask(&mut inspect, "image inspect").ok()?).ok()?;
    Some(id.strip_prefix("sha256:")?.get(..ID_DIGITS)?.to_owned())
}
