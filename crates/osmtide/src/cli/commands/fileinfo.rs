//! `osmtide fileinfo`

use std::path::PathBuf;

use osmtide_formats::{Attributes, Checksum, Compression, Content, Encoding, Header, Input, Inventory, Reader};
use osmtide_model::{Bounds, Error, ObjectType, Result};
use serde_json::{Map, Value, json};

use crate::cli::Answer;
use crate::cli::arguments::InputArguments;
use crate::cli::terminal::{Terminal, printable};

/// Show a file's header and, with -e, what it holds
#[derive(clap::Args)]
pub struct Arguments {
    /// The file to read, or - for standard input
    file: PathBuf,
    /// Read the whole file
    #[arg(short, long)]
    extended: bool,
    /// Print one value, such as header.option.timestamp or data.count.ways
    #[arg(short, long, value_name = "KEY")]
    get: Option<String>,
    /// Count only objects of this type: node, way or relation
    #[arg(short = 't', long, value_name = "TYPE")]
    object_type: Vec<ObjectType>,
    /// With -e, compute the checksum of the objects, as --json and -g data.crc32 do
    #[arg(short, long, conflicts_with = "no_crc")]
    crc: bool,
    /// Compute no checksum
    #[arg(long)]
    no_crc: bool,
    #[command(flatten)]
    input: InputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let input = self.input.input(&self.file)?.keeping_deletes(true);
        let reader = Reader::open(&input)?.with_progress(&terminal.progress());
        let mut info = json!({ "file": file(&input), "header": header(reader.header()) });
        if self.extended {
            let mut inventory = Inventory::default();
            let is_asked = self.crc || terminal.json || self.get.as_deref() == Some("data.crc32");
            let mut checksum = (is_asked && !self.no_crc).then(Checksum::default);
            let wanted = |kind| self.object_type.is_empty() || self.object_type.contains(&kind);
            for list in reader {
                for object in list?.iter().filter(|object| wanted(object.id().kind)) {
                    inventory.add(object);
                    checksum.iter_mut().for_each(|checksum| checksum.add(object));
                }
            }
            info["data"] = data(&inventory);
            if let Some(checksum) = checksum {
                info["data"]["crc32"] = format!("{:x}", checksum.sum()).into();
            }
        }
        match &self.get {
            Some(key) => match get(&info, key)? {
                Value::Array(items) if items.is_empty() && !terminal.json => {}
                value => terminal.result(value, printable(&plain(value)))?,
            },
            None if terminal.json => terminal.print(format_args!("{info:#}"))?,
            None => terminal.print(printable(&text(&info)))?,
        }
        Ok(Answer::Done)
    }
}

fn file(input: &Input) -> Value {
    json!({
        "name": input.path.as_ref().map(|path| path.to_string_lossy()).unwrap_or_default(),
        "format": match input.format.encoding { Encoding::Pbf => "PBF", Encoding::Xml => "XML", Encoding::O5m => "O5M", Encoding::Opl => "OPL" },
        "compression": match input.format.compression {
            Compression::None => "none",
            Compression::Gzip => "gzip",
            Compression::Bzip2 => "bzip2",
        },
        "size": input.path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len()),
    })
}

fn header(header: &Header) -> Value {
    json!({
        "boxes": Vec::from_iter(header.bounds.map(|bounds| edges(bounds.into()))),
        "with_history": header.content != Content::Snapshot,
        "option": Map::from_iter(header.options().into_iter().map(|(key, value)| (key, value.into()))),
    })
}

fn data(inventory: &Inventory) -> Value {
    let by_type = |value: &dyn Fn(ObjectType) -> Value| {
        let types = ObjectType::ALL.map(|kind| (format!("{kind}s"), value(kind)));
        Map::from_iter([("changesets".to_owned(), 0.into())].into_iter().chain(types))
    };
    let id_range = |kind: ObjectType| inventory.ids[kind as usize].unwrap_or_default();
    let flags =
        |set: Attributes| Map::from_iter(Attributes::NAMED.map(|(one, name)| (name.to_owned(), set.has(one).into())));
    json!({
        "bbox": inventory.bounds.map(edges),
        "timestamp": { "first": inventory.times.map(|times| times.0), "last": inventory.times.map(|times| times.1) },
        "objects_ordered": !inventory.unsorted,
        "multiple_versions": (!inventory.unsorted).then_some(inventory.several_versions),
        "count": by_type(&|kind| inventory.counts.get(kind).into()),
        "minid": by_type(&|kind| id_range(kind).0.into()),
        "maxid": by_type(&|kind| id_range(kind).1.into()),
        "metadata": { "all_objects": flags(inventory.on_all()), "some_objects": flags(inventory.on_some()) },
    })
}

fn edges(Bounds { min, max }: Bounds) -> Value {
    json!([min.lon(), min.lat(), max.lon(), max.lat()])
}

fn get<'a>(info: &'a Value, key: &str) -> Result<&'a Value> {
    // osmium's keys leave `data.` off the metadata, and give an empty line for a header option that is not set.
    static UNSET: Value = Value::String(String::new());
    let path = if key.starts_with("metadata.") { format!("data.{key}") } else { key.to_owned() };
    match info.pointer(&format!("/{}", path.replace('.', "/"))) {
        Some(value) if !value.is_object() => Ok(value),
        None if key.starts_with("header.option.") => Ok(&UNSET),
        None if path.starts_with("data.") && info.get("data").is_none() => {
            Err(Error::usage(format_args!("{key} needs a read of the whole file")).with_hint("add -e"))
        }
        _ => Err(Error::usage(format_args!("there is no key {key:?}"))
            .with_hint("--json shows the keys; join them with dots")),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "unknown".to_owned(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_array) => Vec::from_iter(items.iter().map(plain)).join("\n"),
        Value::Array(items) => format!("({})", Vec::from_iter(items.iter().map(plain)).join(",")),
        other => other.to_string(),
    }
}

/// osmium's layout, which scripts search with grep.
fn text(info: &Value) -> String {
    let file = &info["file"];
    let header = &info["header"];
    let data = &info["data"];
    let field = |label: &str, value: &Value| format!("  {label}: {}", plain(value));
    let mut lines = vec!["File:".to_owned()];
    lines.extend(["Name", "Format", "Compression", "Size"].map(|label| field(label, &file[label.to_lowercase()])));
    lines.push("Header:\n  Bounding boxes:".to_owned());
    lines.extend(header["boxes"].get(0).map(|edges| format!("    {}", plain(edges))));
    lines.extend([field("With history", &header["with_history"]), "  Options:".to_owned()]);
    let options = header["option"].as_object().into_iter().flatten();
    lines.extend(options.map(|(key, value)| format!("    {key}={}", plain(value))));
    if data.is_null() {
        return lines.join("\n");
    }
    lines.extend([
        "Data:".to_owned(),
        field("Bounding box", &data["bbox"]),
        "  Timestamps:".to_owned(),
        field("  First", &data["timestamp"]["first"]),
        field("  Last", &data["timestamp"]["last"]),
        field("Objects ordered (by type and id)", &data["objects_ordered"]),
        field("Multiple versions of same object", &data["multiple_versions"]),
    ]);
    for (before, after, key) in [("Number of", "s", "count"), ("Smallest", " ID", "minid"), ("Largest", " ID", "maxid")]
    {
        lines.extend(
            ObjectType::ALL.map(|kind| field(&format!("{before} {kind}{after}"), &data[key][format!("{kind}s")])),
        );
    }
    lines.extend(data.get("crc32").map(|crc| field("CRC32", crc)));
    lines.push("Metadata:".to_owned());
    for (which, key) in [("All", "all_objects"), ("Some", "some_objects")] {
        let names =
            Attributes::NAMED.map(|(_, name)| name).into_iter().filter(|name| data["metadata"][key][name] == true);
        let names = match Vec::from_iter(names) {
            names if names.is_empty() => "none".to_owned(),
            names if names.len() == Attributes::NAMED.len() => "all".to_owned(),
            names => names.join("+"),
        };
        lines.push(format!("  {which} objects have following metadata attributes: {names}"));
    }
    lines.join("\n")
}
