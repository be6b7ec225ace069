//! `.dockerbuild` files, as `docker buildx history export` and the GitHub action write them.

use std::io::{BufRead, BufReader, Read};

use prost::Message;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::archive::Tar;
use super::error::Error;
use super::inflate::Meter;
use crate::dockerfile::Source;
use crate::log::Build;
use crate::log::drafts::Drafts;
use crate::log::reader::LogReader;
use crate::log::reader::record::RecordEnd;
use crate::log::reader::status;
use crate::log::wire::{Descriptor, HistoryRecord, Manifest, RpcStatus, SourceFile, Update};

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
        let path = name
            .split_once(':')
            .map_or(name.to_owned(), |(hash, hex)| format!("blobs/{hash}/{hex}"));
        let file = self
            .tar
            .open(&path)
            .ok_or_else(|| Error::damaged(FORMAT, "a part of it is missing"))?;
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
        serde_json::from_slice(&self.bytes(name)?).map_err(|error| Error::damaged(FORMAT, error))
    }
}

pub fn read(tar: &mut Tar, reader: &mut LogReader, meter: &Meter) -> Result<(), Error> {
    let mut blobs = Blobs { tar, meter };
    for (history, manifest) in records(&mut blobs)? {
        let layer = |media_type| find_blob(&manifest.layers, media_type);
        if let Some(digest) = layer("buildkit.status") {
            replay(blobs.open(digest)?, reader.drafts())?;
        }
        let external = layer("rpc.status")
            .and_then(|digest| RpcStatus::decode(blobs.bytes(digest).ok()?.as_slice()).ok());
        let provenance = layer("in-toto").and_then(|digest| blobs.json(digest).ok());
        let end = record_end(history, external, provenance.unwrap_or_default());
        reader.end_record(end);
    }
    Ok(())
}

fn find_blob<'a>(blobs: &'a [Descriptor], media_type: &str) -> Option<&'a str> {
    let mut blobs = blobs.iter();
    Some(
        &blobs
            .find(|blob| blob.media_type.contains(media_type))?
            .digest,
    )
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
        source
            .read_exact(&mut length)
            .map_err(|error| Error::damaged(FORMAT, error))?;
        frame.clear();
        (&mut source)
            .take(u64::from(u32::from_le_bytes(length)).min(MAX_MESSAGE_BYTES))
            .read_to_end(&mut frame)?;
        let update =
            Update::decode(frame.as_slice()).map_err(|error| Error::damaged(FORMAT, error))?;
        status::read(update, drafts);
        if !drafts.make_room(frame.len()) {
            return Err(Error::TooManySteps);
        }
    }
    Ok(())
}

fn record_end(history: HistoryRecord, external: Option<RpcStatus>, provenance: Value) -> RecordEnd {
    let error = external.or(history.error);
    let details = |kind: &'static str| {
        error
            .iter()
            .flat_map(|error| &error.details)
            .filter(move |detail| detail.type_url.contains(kind))
            .filter_map(|detail| serde_json::from_slice::<Value>(&detail.value).ok())
    };
    let located = details("errdefs.Source").next().unwrap_or_default();
    let in_provenance = [
        "/metadata/https:~1~1mobyproject.org~1buildkit@v1#metadata",
        "/runDetails/metadata/buildkit_metadata",
    ]
    .iter()
    .find_map(|path| provenance.pointer(path)?.pointer("/source/infos/0"));
    let file = located
        .get("info")
        .or(in_provenance)
        .and_then(|file| SourceFile::deserialize(file).ok())
        .filter(|file| !file.data.is_empty());
    let ends = located["ranges"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|range| [&range["start"], &range["end"]]);
    let lines: Vec<_> = ends
        .filter_map(|end| u32::try_from(end["line"].as_u64()?).ok())
        .collect();
    let attributes = &history.frontend_attrs;
    RecordEnd {
        completed: history.completed_at.is_some(),
        marked: lines
            .iter()
            .min()
            .zip(lines.iter().max())
            .map(|(&first, &last)| first..=last),
        failed_vertex: details("errdefs.Vertex")
            .find_map(|vertex| Some(vertex["digest"].as_str()?.to_owned())),
        arguments: details("errdefs.Solve").find_map(|solve| {
            ["/op/exec/meta/args", "/op/Op/exec/meta/args"]
                .iter()
                .find_map(|path| Vec::deserialize(solve.pointer(path)?).ok())
        }),
        recorded: Build {
            dockerfile: file.map(|file| Source {
                name: file.filename,
                first_line: 1,
                text: String::from_utf8_lossy(&file.data).into_owned(),
            }),
            arguments: attributes
                .iter()
                .filter_map(|(key, value)| {
                    Some((key.strip_prefix("build-arg:")?.to_owned(), value.clone()))
                })
                .collect(),
            revision: attributes.get("vcs:revision").cloned(),
            ..Build::default()
        },
        error: error.map(|error| error.message),
    }
}
