//! The parts of BuildKit's JSON and protobuf messages that a build record is read for.

use std::collections::BTreeMap;

use prost::Message;
use serde::Deserialize;

use crate::log::reader::status::from_base64;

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

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct RpcStatus {
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<Detail>,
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

#[derive(Message)]
pub struct Update {
    #[prost(message, repeated, tag = "1")]
    pub vertexes: Vec<Vertex>,
    #[prost(message, repeated, tag = "3")]
    pub logs: Vec<Chunk>,
}

#[derive(Message)]
pub struct Vertex {
    #[prost(string, tag = "1")]
    pub digest: String,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(bool, tag = "4")]
    pub cached: bool,
    #[prost(message, optional, tag = "5")]
    pub started: Option<Time>,
    #[prost(message, optional, tag = "6")]
    pub completed: Option<Time>,
    #[prost(string, tag = "7")]
    pub error: String,
}

#[derive(Message)]
pub struct Chunk {
    #[prost(string, tag = "1")]
    pub vertex: String,
    #[prost(message, optional, tag = "2")]
    pub timestamp: Option<Time>,
    #[prost(int64, tag = "3")]
    pub stream: i64,
    #[prost(bytes, tag = "4")]
    pub data: Vec<u8>,
}
