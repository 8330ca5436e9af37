//! The query in a request.

use hyper::Request;
use hyper::body::Bytes;
use osmtide_geometry::Region;
use osmtide_model::{Bounds, Error, Result};
use percent_encoding::percent_decode;

/// What the OSM API's map call gives: the nodes in the box, their ways whole, and the relations of all those, with
/// their parents.
const MAP: &str = "[bbox:{{bbox}}];node({{bbox}})->.inside;way(bn.inside)->.ways;(.inside;node(w.ways);)->.nodes;
    (rel(bn.nodes);rel(bw.ways);)->.relations;(.nodes;.ways;.relations;rel(br.relations););out meta;";

pub(super) struct Question {
    pub text: String,
    /// What `[bbox]` stands for.
    pub bbox: Option<Bounds>,
}

impl Question {
    /// The query is the field `data` of a form or of the URL, or else the whole body.
    pub(super) fn of_interpreter(request: &Request<Bytes>) -> Result<Self> {
        let url = request.uri().query().unwrap_or_default().as_bytes();
        let body = request.body();
        let first_name = body.split(|&byte| byte == b'=').next().unwrap_or_default();
        let is_form = first_name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let named = |name| field(body, name).filter(|_| is_form).or_else(|| field(url, name));
        let text = String::from_utf8(named("data").unwrap_or_else(|| body.to_vec()))
            .map_err(|_| Error::usage("the query is not UTF-8 text"))?;
        if text.trim().is_empty() {
            return Err(Error::usage("the query is empty: send it as the field `data`, or as the body of a POST"));
        }
        Ok(Self { text, bbox: named("bbox").map(bounds).transpose()? })
    }

    pub(super) fn of_map(request: &Request<Bytes>) -> Result<Self> {
        let bbox = field(request.uri().query().unwrap_or_default().as_bytes(), "bbox");
        let bbox = bbox.ok_or_else(|| Error::usage("the parameter bbox=WEST,SOUTH,EAST,NORTH is missing"))?;
        Ok(Self { text: MAP.to_owned(), bbox: Some(bounds(bbox)?) })
    }
}

/// As bytes, so that text in another encoding is refused, and does not silently match nothing.
fn field(form: &[u8], name: &str) -> Option<Vec<u8>> {
    let mut pairs = form.split(|&byte| byte == b'&');
    let value = pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    let spaced = Vec::from_iter(value.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
    Some(percent_decode(&spaced).collect())
}

fn bounds(text: Vec<u8>) -> Result<Bounds> {
    let region = String::from_utf8_lossy(&text).parse::<Region>();
    region.map(|region| region.bounds()).map_err(|error| Error::usage(format_args!("the parameter bbox: {error:.200}")))
}
