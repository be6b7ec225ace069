//! `.dockerbuild` files, as `docker buildx history export` and the GitHub action write them.

use std::io::{BufRead, BufReader, Read};

use prost::Message;
use serde::de::DeserializeOwned;

use super::archive::Tar;
use super::error::Error;
use super::inflate::Meter;
use crate::log::drafts::Drafts;
use crate::log::reader::LogReader;
use crate::log::reader::status;
use crate::log::wire::{Descriptor, HistoryRecord, Manifest, RpcStatus, Update};

const FORMAT: &str = "build record";
/// BuildKit's own limit on a message.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const MAX_MANIFESTS: usize = 2000;

/// The blobs of a record. Reading one counts as unpacking, since many manifests may name it.
struct Blobs<'a> {
    tar: &'a mut Tar,
    meter: &'a Meter,
}

impl Blobs<'_> {
    fn open(&mut self, name: &str) -> Result<impl Read, Error> {
        let path = match name.split_once(':') {
            Some((hash, hex)) => format!("blobs/{hash}/{hex}"),
            None => name.to_owned(),
        };
        let missing = || damaged("a part of it is missing");
        let file = self.tar.open(&path).ok_or_else(missing)?;
        Ok(self.meter.unpacked(FORMAT, file))
    }

    fn bytes(&mut self, name: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.open(name)?
            .take(MAX_MESSAGE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.bytes(name)?).map_err(damaged)
    }
}

pub fn read(tar: &mut Tar, reader: &mut LogReader, meter: &Meter) -> Result<(), Error> {
    let mut blobs = Blobs { tar, meter };
    for (mut history, manifest) in records(&mut blobs)? {
        let layer = |media_type| find_blob(&manifest.layers, media_type);
        if let Some(digest) = layer("buildkit.status") {
            replay(blobs.open(digest)?, reader.drafts())?;
        }
        let external = layer("rpc.status")
            .and_then(|digest| RpcStatus::decode(blobs.bytes(digest).ok()?.as_slice()).ok());
        let provenance = layer("in-toto").and_then(|digest| blobs.json(digest).ok());
        history.error = external.or(history.error);
        reader.end_record(history, &provenance.unwrap_or_default());
    }
    Ok(())
}

fn find_blob<'a>(blobs: &'a [Descriptor], media_type: &str) -> Option<&'a str> {
    let blob = blobs.iter().find(|it| it.media_type.contains(media_type))?;
    Some(&blob.digest)
}

/// Oldest first.
fn records(blobs: &mut Blobs<'_>) -> Result<Vec<(HistoryRecord, Manifest)>, Error> {
    let (mut records, mut waiting) = (Vec::new(), vec!["index.json".to_owned()]);
    for _ in 0..MAX_MANIFESTS {
        let Some(name) = waiting.pop() else {
            records.sort_by_key(|(history, _): &(HistoryRecord, _)| history.created_at);
            return Ok(records);
        };
        let manifest: Manifest = blobs.json(&name)?;
        let children = manifest.manifests.iter().take(MAX_MANIFESTS);
        waiting.extend(children.map(|child| child.digest.clone()));
        if let Some(digest) = find_blob(manifest.config.as_slice(), "buildkit.historyrecord") {
            records.push((blobs.json(digest)?, manifest));
        }
    }
    Err(Error::ArchiveTooLarge)
}

/// Each update comes after its length, as four little-endian bytes.
fn replay(source: impl Read, drafts: &mut Drafts) -> Result<(), Error> {
    let (mut source, mut frame) = (BufReader::new(source), Vec::new());
    while !source.fill_buf()?.is_empty() {
        let mut length = [0; 4];
        source.read_exact(&mut length).map_err(damaged)?;
        frame.clear();
        (&mut source)
            .take(u64::from(u32::from_le_bytes(length)).min(MAX_MESSAGE_BYTES))
            .read_to_end(&mut frame)?;
        let update = Update::decode(frame.as_slice()).map_err(damaged)?;
        status::read(update, drafts);
        if !drafts.make_room(frame.len()) {
            return Err(Error::TooManySteps);
        }
    }
    Ok(())
}

fn damaged(reason: impl ToString) -> Error {
    Error::damaged(FORMAT, reason)
}
