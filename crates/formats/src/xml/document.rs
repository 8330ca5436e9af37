//! Which elements an OSM document may have, where, and what they mean. An unknown one is refused.

use std::borrow::Cow;

use osmtide_model::{
    Bounds, Coordinate, Error, Location, Meta, ObjectId, ObjectList, ObjectType, Result, StringId, Timestamp,
};
use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use quick_xml::events::attributes::Attribute;

use super::malformed::malformed;
use crate::remarks::Remarks;
use crate::{Content, Header, fields, limits};

/// How deep the elements that are passed over may nest.
const DEEPEST: usize = 8;

fn lacks_version() -> Error {
    Error::input("the root element lacks version=\"0.6\"")
}

/// An open element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    Osm,
    OsmChange,
    Action {
        deletes: bool,
    },
    Object(ObjectType),
    /// Overpass's `<note>`.
    Note,
    /// Overpass's `<remark>`, which is how it says that the answer is incomplete.
    Remark,
    /// The API's `<error>`, which says the same.
    Failure,
    /// One that is no map data, with all that it holds.
    PassedOver,
    /// One that has no content.
    Leaf,
}

/// The object whose element is open.
struct OpenObject {
    id: ObjectId,
    meta: Meta,
    user: StringId,
    location: Option<Location>,
    tags: usize,
    members: usize,
    way_locations: Vec<Option<Location>>,
}

pub(super) struct Document {
    pub(super) header: Header,
    pub(super) list: ObjectList,
    open: Vec<Element>,
    object: Option<OpenObject>,
    has_root: bool,
    lacks_version: bool,
    /// Whether what an editor marks as deleted is left out.
    drops_deletes: bool,
    remarks: Remarks,
    /// Neighbouring objects mostly share their timestamp.
    last_timestamp: (String, Option<Timestamp>),
}

impl Document {
    pub(super) fn new(named: Content, remarks: Remarks) -> Self {
        let content = if named == Content::History { named } else { Content::Snapshot };
        let header = Header { content, ..Header::default() };
        let last_timestamp = (String::new(), None);
        Self {
            header,
            list: ObjectList::default(),
            open: Vec::new(),
            object: None,
            has_root: false,
            lacks_version: false,
            drops_deletes: named == Content::Snapshot,
            remarks,
            last_timestamp,
        }
    }

    pub(super) fn has_root(&self) -> bool {
        self.has_root
    }

    #[inline]
    pub(super) fn in_object(&self) -> bool {
        self.object.is_some()
    }

    pub(super) fn open(&mut self, element: &BytesStart<'_>) -> Result<()> {
        use Element::{Action, Leaf, Object, Osm, OsmChange, PassedOver};
        let opened = match (self.open.last().copied(), element.name().0) {
            (Some(Object(ObjectType::Way)), "nd") => self.way_node(element).map(|()| Leaf),
            (Some(Object(_)), "tag") => self.tag(element).map(|()| Leaf),
            (Some(Object(ObjectType::Relation)), "member") => self.member(element).map(|()| Leaf),
            (Some(parent @ (Osm | Action { .. })), name @ ("node" | "way" | "relation")) => {
                self.start_object(element, name.parse()?, parent)
            }
            (Some(PassedOver), _) if self.open.len() < DEEPEST => Ok(PassedOver),
            (Some(Osm | OsmChange), "changeset") => Ok(self.pass_over("changesets")),
            (Some(Osm), "area" | "count") => Ok(self.pass_over("Overpass's areas and counts")),
            (Some(Object(_)), "center") => Ok(self.pass_over("Overpass's centres")),
            (Some(Osm), "user" | "api" | "policy" | "preferences" | "gpx_file") => {
                Ok(self.pass_over("the API's answers that are no map data"))
            }
            (Some(Osm), "error") => Ok(Element::Failure),
            (Some(OsmChange), _) if self.lacks_version => Err(lacks_version()),
            (Some(OsmChange), name @ ("create" | "modify" | "delete")) => Ok(Action { deletes: name == "delete" }),
            (Some(Osm | OsmChange), "bounds") => self.bounds(element).map(|()| Leaf),
            (Some(Osm | OsmChange), "bound") | (Some(Object(_)), "bounds" | "bbox") => Ok(Leaf),
            (Some(Osm | OsmChange), "meta") => self.time_from(element, "osm_base").map(|()| Leaf),
            (Some(Osm | OsmChange), "note") => Ok(Element::Note),
            (Some(Osm), "remark") => Ok(Element::Remark),
            (None, "osm") if !self.has_root => self.root(element).map(|()| Osm),
            (None, "osmChange") if !self.has_root => {
                self.header.content = Content::Changes;
                self.drops_deletes = false;
                self.root(element).map(|()| OsmChange)
            }
            (None, name) if !self.has_root => {
                Err(Error::input(format_args!("the root element is <{name}>, not <osm> or <osmChange>")))
            }
            (Some(Leaf), "nd") => Err(Error::input("<nd> inside <member> is Overpass's `out geom`, not OSM XML")
                .with_hint("query with `(._;>;); out meta;` instead")),
            (parent, name) => Err(misplaced(parent, name)),
        };
        self.open.push(opened.map_err(|error| self.in_context(error))?);
        Ok(())
    }

    #[inline]
    pub(super) fn close(&mut self) -> Result<()> {
        if let Some(Element::Object(_)) = self.open.pop()
            && let Some(mut object) = self.object.take()
        {
            if !object.way_locations.is_empty() {
                object.way_locations.resize(object.members, None);
                self.list.add_way_locations(object.way_locations);
            }
            self.list.finish_object(object.id, object.meta, object.user, object.location);
        }
        Ok(())
    }

    pub(super) fn text(&mut self, text: &str) -> Result<()> {
        match self.open.last() {
            Some(Element::Remark) if text.contains("error") => {
                Err(Error::input(format_args!("the server says that the data is incomplete: {:?}", text.trim())))
            }
            Some(Element::Failure) => {
                Err(Error::input(format_args!("the server says that the data is incomplete: {:?}", text.trim())))
            }
            Some(Element::Note | Element::Remark | Element::PassedOver) => Ok(()),
            _ if text.trim_ascii().is_empty() => Ok(()),
            None if !self.has_root => Err(Error::input("this is not OSM XML in UTF-8")),
            _ if self.header.content != Content::Changes && self.object.is_none() => {
                self.remarks.pass_over("pieces of text between the objects");
                Ok(())
            }
            _ => Err(self.in_context(Error::input(format_args!(
                "the text {:?} stands between the elements",
                format!("{text:.40}").trim()
            )))),
        }
    }

    pub(super) fn end(&self) -> Result<()> {
        match (self.has_root, self.open.is_empty()) {
            (false, _) => Err(Error::input("the file is empty: it has no root element")),
            (true, false) => Err(Error::input("the file is cut off: the root element is not closed")),
            (true, true) => Ok(()),
        }
    }

    fn pass_over(&self, things: &'static str) -> Element {
        self.remarks.pass_over(things);
        Element::PassedOver
    }

    #[cold]
    fn in_context(&self, error: Error) -> Error {
        match &self.object {
            Some(object) => error.at(object.id),
            None => error,
        }
    }

    fn root(&mut self, element: &BytesStart<'_>) -> Result<()> {
        self.has_root = true;
        let [version, generator] = attributes(element, ["version", "generator"])?;
        self.header.generator = generator.as_ref().map(text).transpose()?.map(Cow::into_owned);
        match raw(&version) {
            Some("0.6") => self.time_from(element, "timestamp"),
            Some(other) => Err(Error::input(format_args!("the format version is {other:?}, and only 0.6 is read"))),
            // An empty diff has no objects for a version to apply to.
            None if self.header.content == Content::Changes => {
                self.lacks_version = true;
                Ok(())
            }
            None => Err(lacks_version()),
        }
    }

    fn time_from(&mut self, element: &BytesStart<'_>, name: &str) -> Result<()> {
        let [time] = attributes(element, [name])?;
        let time = raw(&time).map(|time| fields::timestamp(&time.replace('\\', ""))).transpose()?;
        self.header.timestamp = time.flatten().or(self.header.timestamp);
        Ok(())
    }

    fn bounds(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let [west, south, east, north] = attributes(element, ["minlon", "minlat", "maxlon", "maxlat"])?;
        // Converters write the bounds of no data as infinite, or leave a part out.
        let (Ok(Some(min)), Ok(Some(max))) = (location(&west, &south), location(&east, &north)) else { return Ok(()) };
        let corners = [min, max].into_iter();
        let all = corners.map(Bounds::of).chain(self.header.bounds.map(Bounds::from));
        self.header.bounds = all.reduce(Bounds::union).map(Into::into);
        Ok(())
    }

    fn start_object(&mut self, element: &BytesStart<'_>, kind: ObjectType, parent: Element) -> Result<Element> {
        let names = ["id", "version", "timestamp", "uid", "user", "changeset", "lat", "lon", "visible", "action"];
        let [id, version, timestamp, uid, user, changeset, lat, lon, visible, action] = attributes(element, names)?;
        let id = ObjectId::new(kind, reference(&id, "id")?);
        let stated = raw(&visible).map(is_visible).transpose().map_err(|error| error.at(id))?.flatten();
        // JOSM keeps what its user deleted in the file, with the attributes that it had.
        let is_josms = || self.header.generator.as_deref().is_some_and(|name| name.starts_with("JOSM"));
        let editor_deleted = raw(&action) == Some("delete") || (stated == Some(false) && is_josms());
        if editor_deleted && self.drops_deletes {
            self.remarks.note(id, "was deleted in the editor, and is left out");
            return Ok(Element::PassedOver);
        }
        let visible = !editor_deleted && stated.unwrap_or(parent != Element::Action { deletes: true });
        if parent == (Element::Action { deletes: visible }) {
            let what = match visible {
                true => "stands in <delete>, but says visible=\"true\", so it is not deleted",
                false => "stands in <create> or <modify>, but says that it is deleted, so it is",
            };
            self.remarks.note(id, what);
        }
        let mut read = || -> Result<OpenObject> {
            let number =
                |value: &Option<Attribute<'_>>, name| raw(value).map_or(Ok(0), |text| fields::number(text, name));
            let timestamp = raw(&timestamp).unwrap_or_default();
            if self.last_timestamp.0 != timestamp {
                self.last_timestamp.1 = fields::timestamp(timestamp)?;
                timestamp.clone_into(&mut self.last_timestamp.0);
            }
            let meta = Meta {
                version: number(&version, "version")?,
                timestamp: self.last_timestamp.1,
                changeset: raw(&changeset).map_or(Ok(0), fields::changeset)?,
                uid: number(&uid, "uid")?,
                visible,
            };
            let user = user.as_ref().map(text).transpose()?.map_or(StringId::EMPTY, |name| self.list.add_user(&name));
            let location = location(&lon, &lat)?;
            Ok(OpenObject { id, meta, user, location, tags: 0, members: 0, way_locations: Vec::new() })
        };
        self.object = Some(read().map_err(|error| error.at(id))?);
        Ok(Element::Object(kind))
    }

    fn tag(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let [key, value] = attributes(element, ["k", "v"])?;
        if let (None, Some(object)) = (&key, &self.object) {
            self.remarks.note(object.id, "has a <tag> without k, which gets an empty key");
        }
        let key = self.list.add_string(&key.as_ref().map(text).transpose()?.unwrap_or_default());
        let value = self.list.add_string(&value.as_ref().map(text).transpose()?.unwrap_or_default());
        self.list.add_tag(key, value);
        let Some(object) = &mut self.object else { return Ok(()) };
        object.tags += 1;
        limits::TAGS.check(object.tags)
    }

    fn way_node(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let [node, lat, lon] = attributes(element, ["ref", "lat", "lon"])?;
        if node.is_none() && lat.is_some() {
            return Err(Error::input("an <nd> has a location and no ref, as in Overpass's `out tags geom`")
                .with_hint("query with `(._;>;); out meta;` instead"));
        }
        self.list.add_way_node(reference(&node, "ref")?);
        if let (Some(way), Some(location)) = (&mut self.object, location(&lon, &lat)?) {
            way.way_locations.resize(way.members, None);
            way.way_locations.push(Some(location));
        }
        self.count_member()
    }

    fn member(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let [kind, id, role] = attributes(element, ["type", "ref", "role"])?;
        let kind = raw(&kind).ok_or_else(|| Error::input("a <member> has no type"))?;
        let kind = kind.parse::<ObjectType>().or_else(|_| kind.to_lowercase().parse())?;
        let role = role.as_ref().map(text).transpose()?.map_or(StringId::EMPTY, |role| self.list.add_string(&role));
        self.list.add_member(ObjectId::new(kind, reference(&id, "ref")?), role);
        self.count_member()
    }

    fn count_member(&mut self) -> Result<()> {
        let Some(object) = &mut self.object else { return Ok(()) };
        object.members += 1;
        limits::MEMBERS.check(object.members)
    }
}

#[cold]
fn misplaced(parent: Option<Element>, name: &str) -> Error {
    let error = Error::input(format_args!("<{name}> is not allowed here"));
    match (parent, name) {
        (Some(Element::Osm), "action") => error.with_hint("this is an augmented diff; give the OsmChange instead"),
        (Some(Element::Osm), "create" | "modify" | "delete") => {
            error.with_hint("the root element of a change file is <osmChange>, not <osm>")
        }
        (Some(Element::OsmChange), "node" | "way" | "relation") => {
            error.with_hint("in a change file it must stand inside <create>, <modify> or <delete>")
        }
        (Some(Element::Object(_) | Element::Leaf), "node" | "way" | "relation" | "tag") => {
            error.with_hint("the element before it may lack its closing tag or its />")
        }
        (Some(Element::Note), _) => error.with_hint("this is a file of map notes, which hold no map data"),
        (None, _) => error.with_hint("XML files cannot be joined as text; `osmtide cat` joins them"),
        _ => error,
    }
}

#[inline]
fn is_visible(text: &str) -> Result<Option<bool>> {
    match text {
        "true" | "True" | "TRUE" | "1" | "yes" => Ok(Some(true)),
        "false" | "False" | "FALSE" | "0" | "no" => Ok(Some(false)),
        "" => Ok(None),
        other => Err(Error::input(format_args!("visible is {other:?}, not true or false"))),
    }
}

/// The attributes with these names. Others are passed over.
#[inline(always)]
fn attributes<'e, const N: usize>(element: &'e BytesStart<'_>, names: [&str; N]) -> Result<[Option<Attribute<'e>>; N]> {
    let mut found = [const { None }; N];
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(malformed)?;
        if let Some(at) = names.iter().position(|&name| name == attribute.key.0)
            && found[at].replace(attribute).is_some()
        {
            return Err(Error::input(format_args!("the attribute {} is there twice", names[at])));
        }
    }
    Ok(found)
}

/// The value of an attribute that holds no escapes.
#[inline]
fn raw<'v>(attribute: &'v Option<Attribute<'_>>) -> Option<&'v str> {
    attribute.as_ref().map(|attribute| &*attribute.value)
}

#[inline]
fn text<'e>(attribute: &Attribute<'e>) -> Result<Cow<'e, str>> {
    let text = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?;
    limits::STRING.check(text.len()).map(|()| text)
}

#[inline]
fn reference(attribute: &Option<Attribute<'_>>, name: &str) -> Result<i64> {
    let text = raw(attribute).ok_or_else(|| Error::input(format_args!("the attribute {name} is missing")))?;
    text.trim_ascii().parse().map_err(|_| Error::input(format_args!("{text:?} is not a valid {name}")))
}

#[inline]
fn location(lon: &Option<Attribute<'_>>, lat: &Option<Attribute<'_>>) -> Result<Option<Location>> {
    let coordinate = |attribute| -> Result<Option<Coordinate>> { raw(attribute).map_or(Ok(None), fields::coordinate) };
    fields::location(coordinate(lon)?, coordinate(lat)?)
}
