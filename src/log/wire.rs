//! The parts of BuildKit's JSON and protobuf messages that are read.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use prost::Message;
use serde::{Deserialize, Deserializer};

/// An OCI index or manifest.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub manifests: Vec<Descriptor>,
    pub config: Option<Descriptor>,
    pub layers: Vec<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct HistoryRecord {
    pub frontend_attrs: BTreeMap<String, String>,
    pub created_at: Time,
    pub completed_at: Option<Time>,
    #[serde(rename = "error")]
    pub error: Option<RpcStatus>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Message, Deserialize)]
#[serde(default)]
pub struct Time {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanos: i32,
}

impl Time {
    /// Zero if the clock went back.
    pub fn since(self, start: Self) -> Duration {
        let [end, start] = [self, start]
            .map(|time| Duration::new(time.seconds.max(0) as u64, time.nanos.max(0) as u32));
        end.saturating_sub(start)
    }
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct RpcStatus {
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<Detail>,
}

impl RpcStatus {
    pub fn details_of(&self, kind: &str) -> impl Iterator<Item = serde_json::Value> {
        let is_of_kind = move |detail: &&Detail| detail.type_url.contains(kind);
        let details = self.details.iter().filter(is_of_kind);
        details.filter_map(|detail| serde_json::from_slice(&detail.value).ok())
    }
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Detail {
    #[prost(string, tag = "1")]
    pub type_url: String,
    /// JSON, even inside protobuf.
    #[prost(bytes, tag = "2")]
    #[serde(deserialize_with = "from_base64")]
    pub value: Vec<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SourceFile {
    pub filename: String,
    #[serde(deserialize_with = "from_base64")]
    pub data: Vec<u8>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Update {
    #[prost(message, repeated, tag = "1")]
    pub vertexes: Vec<Vertex>,
    #[prost(message, repeated, tag = "3")]
    pub logs: Vec<Chunk>,
}

/// A step's state. It is sent again on every change.
#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Vertex {
    #[prost(string, tag = "1")]
    pub digest: String,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(bool, tag = "4")]
    pub cached: bool,
    #[prost(message, optional, tag = "5")]
    #[serde(deserialize_with = "from_rfc3339")]
    pub started: Option<Time>,
    #[prost(message, optional, tag = "6")]
    #[serde(deserialize_with = "from_rfc3339")]
    pub completed: Option<Time>,
    #[prost(string, tag = "7")]
    pub error: String,
}

/// Bytes as a step wrote them, cut anywhere.
#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Chunk {
    #[prost(string, tag = "1")]
    pub vertex: String,
    #[prost(message, optional, tag = "2")]
    #[serde(deserialize_with = "from_rfc3339")]
    pub timestamp: Option<Time>,
    #[prost(int64, tag = "3")]
    pub stream: i64,
    #[prost(bytes, tag = "4")]
    #[serde(deserialize_with = "from_base64")]
    pub data: Vec<u8>,
}

/// How Go writes bytes in JSON.
fn from_base64<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    let decoded = BASE64_STANDARD.decode(String::deserialize(json)?);
    decoded.map_err(serde::de::Error::custom)
}

fn from_rfc3339<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Time>, D::Error> {
    Ok(Option::deserialize(json)?.map(|time: Timestamp| Time {
        seconds: time.as_second(),
        nanos: time.subsec_nanosecond(),
    }))
}
