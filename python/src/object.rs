//! A node, a way or a relation that owns all of its parts.

use osmtide::{Body, Geometry, Location, Member, Meta, ObjectId, ObjectList, ObjectType, Outcome, Timestamp};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyBytes, PyDateTime, PyDict, PyTzInfo};

use crate::choice::parse;
use crate::error::{OrRaise, named, usage};
use crate::store::SharedView;

/// The tags that a repr shows.
const SHOWN_TAGS: usize = 5;

/// A node, a way or a relation. It stays valid for as long as you keep it.
///
/// What the data does not say, such as the user in a public extract, is `None`.
///
/// >>> bench = osmtide.Object("n-1", tags={"amenity": "bench"}, location=(10.0, 50.0))
/// >>> bench
/// <node -1 at 10,50 {'amenity': 'bench'}>
/// >>> bench.__geo_interface__
/// {'type': 'Point', 'coordinates': [10, 50]}
#[pyclass(frozen, module = "osmtide")]
pub(crate) struct Object {
    object: osmtide::Object,
    /// Once this exists it is what counts, since it can be changed.
    tags: PyOnceLock<Py<PyDict>>,
    /// Where its parts are looked up.
    view: Option<SharedView>,
}

impl Object {
    pub fn of(object: osmtide::Object, view: Option<SharedView>) -> Self {
        Self { object, tags: PyOnceLock::new(), view }
    }

    /// With its tags as they are now.
    pub fn current(&self, py: Python<'_>) -> PyResult<osmtide::Object> {
        let mut object = self.object.clone();
        if let Some(tags) = self.tags.get(py) {
            object.tags = tags.bind(py).items().extract()?;
        }
        Ok(object)
    }

    /// Its geometry, or why it has none.
    fn shape(&self, py: Python<'_>) -> PyResult<Result<Geometry, String>> {
        let view = match (&self.object.body, &self.view) {
            (Body::Node(location), _) => {
                let point = location.filter(|location| location.is_valid()).map(Geometry::Point);
                return Ok(point.ok_or_else(|| "it has no location".to_owned()));
            }
            (_, Some(view)) => view,
            (_, None) => return Ok(Err("it is not from a store; for a file, use osmtide.features".to_owned())),
        };
        let alone = ObjectList::from_iter([&self.current(py)?]);
        Ok(match view.read(py, |view| osmtide::geometry(view, alone.get(0)))? {
            Outcome::Valid(geometry) => Ok(geometry),
            Outcome::Broken(fault) => Err(fault.to_string()),
            Outcome::Shapeless => Err("it is neither a multipolygon nor a boundary".to_owned()),
        })
    }

    fn point(&self) -> Option<Location> {
        if let Body::Node(location) = self.object.body { location } else { None }
    }
}

#[pymethods]
impl Object {
    #[new]
    #[pyo3(signature = (r#ref, *, tags=None, location=None, nodes=None, members=None, version=None, timestamp=None, changeset=None, uid=None, user=None, visible=true))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        r#ref: &str,
        tags: Option<Bound<'_, PyDict>>,
        location: Option<(f64, f64)>,
        nodes: Option<Vec<i64>>,
        members: Option<Vec<(String, String)>>,
        version: Option<u32>,
        timestamp: Option<Bound<'_, PyDateTime>>,
        changeset: Option<u32>,
        uid: Option<u32>,
        user: Option<String>,
        visible: bool,
    ) -> PyResult<Self> {
        let ObjectId { kind, id } = parse(r#ref)?;
        let member = |(id, role): (String, String)| Ok(Member { id: parse(&id)?, role });
        let body = match (kind, location, nodes.unwrap_or_default(), members.unwrap_or_default()) {
            (ObjectType::Node, location, nodes, members) if nodes.is_empty() && members.is_empty() => {
                Body::Node(location.map(|(lon, lat)| Location::from_degrees(lon, lat)).transpose().or_raise()?)
            }
            (ObjectType::Way, None, nodes, members) if members.is_empty() => Body::Way(nodes),
            (ObjectType::Relation, None, nodes, members) if nodes.is_empty() => {
                Body::Relation(members.into_iter().map(member).collect::<PyResult<_>>()?)
            }
            _ => return Err(usage("only a node has a location, only a way nodes, and only a relation members")),
        };
        let meta = Meta {
            version: version.unwrap_or(0),
            timestamp: timestamp.as_ref().map(instant).transpose()?,
            changeset: changeset.unwrap_or(0),
            uid: uid.unwrap_or(0),
            visible,
        };
        let tags = tags.map(|tags| tags.items().extract()).transpose()?.unwrap_or_default();
        Ok(Self::of(osmtide::Object { id, meta, user: user.unwrap_or_default(), tags, body }, None))
    }

    /// "node", "way" or "relation".
    #[getter(r#type)]
    fn kind(&self) -> &'static str {
        self.object.object_id().kind.name()
    }

    /// Its number, which is unique within the type.
    #[getter]
    fn id(&self) -> i64 {
        self.object.id
    }

    /// The type and the id, like "n21".
    #[getter(r#ref)]
    fn reference(&self) -> String {
        self.object.object_id().to_string()
    }

    /// Its tags. A `Writer` writes what you change in them.
    #[getter]
    fn tags(&self, py: Python<'_>) -> PyResult<Py<PyDict>> {
        if let Some(tags) = self.tags.get(py) {
            return Ok(tags.clone_ref(py));
        }
        let tags = PyDict::new(py);
        for (key, value) in &self.object.tags {
            // Of a repeated key the first counts, as everywhere in osmtide.
            if !tags.contains(key)? {
                tags.set_item(key, value)?;
            }
        }
        // Nothing above lets another thread run, so this is the first.
        let _is_set = self.tags.set(py, tags.clone().unbind());
        Ok(tags.unbind())
    }

    /// A node's longitude.
    #[getter]
    fn lon(&self) -> Option<f64> {
        self.point().map(Location::lon)
    }

    /// A node's latitude.
    #[getter]
    fn lat(&self) -> Option<f64> {
        self.point().map(Location::lat)
    }

    /// The ids of a way's nodes, as a new list. For a way with other nodes, make a new `Object`.
    #[getter]
    fn nodes(&self) -> &[i64] {
        if let Body::Way(nodes) = &self.object.body { nodes } else { &[] }
    }

    /// A relation's members with their roles, like ("w5", "outer").
    #[getter]
    fn members(&self) -> Vec<(String, &str)> {
        let Body::Relation(members) = &self.object.body else { return Vec::new() };
        members.iter().map(|member| (member.id.to_string(), member.role.as_str())).collect()
    }

    /// Its version, counted from 1.
    #[getter]
    fn version(&self) -> Option<u32> {
        known(self.object.meta.version)
    }

    /// When this version was uploaded, in UTC.
    #[getter]
    fn timestamp<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDateTime>>> {
        let utc = PyTzInfo::utc(py)?;
        self.object
            .meta
            .timestamp
            .map(|time| PyDateTime::from_timestamp(py, time.seconds() as f64, Some(&utc)))
            .transpose()
    }

    /// The changeset of this version.
    #[getter]
    fn changeset(&self) -> Option<u32> {
        known(self.object.meta.changeset)
    }

    /// The id of its user.
    #[getter]
    fn uid(&self) -> Option<u32> {
        known(self.object.meta.uid)
    }

    /// The name of its user.
    #[getter]
    fn user(&self) -> Option<&str> {
        Some(self.object.user.as_str()).filter(|name| !name.is_empty())
    }

    /// False for a delete, in a history or a change file.
    #[getter]
    fn visible(&self) -> bool {
        self.object.meta.visible
    }

    /// Its point, line or area as a GeoJSON geometry, or `None`. A way or a relation must be from a store.
    #[getter]
    fn geometry<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.shape(py)?.ok().map(|geometry| geojson(py, &geometry)).transpose()
    }

    /// The same as well-known binary.
    #[getter]
    fn wkb<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        Ok(self.shape(py)?.ok().map(|geometry| {
            let mut bytes = Vec::new();
            geometry.write_wkb(&mut bytes);
            PyBytes::new(py, &bytes)
        }))
    }

    /// Its geometry, for Shapely and others. Where there is none, `GeometryError` says why.
    #[getter]
    fn __geo_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let refusal = |why| named("GeometryError", &format!("{} has no geometry: {why}", self.reference()), None);
        geojson(py, &self.shape(py)?.map_err(refusal)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let version = self.version().map(|version| format!(" v{version}")).unwrap_or_default();
        let body = match &self.object.body {
            _ if !self.visible() => " deleted".to_owned(),
            Body::Node(location) => location.map(|location| format!(" at {location}")).unwrap_or_default(),
            Body::Way(nodes) => format!(" of {} nodes", nodes.len()),
            Body::Relation(members) => format!(" of {} members", members.len()),
        };
        let tags = self.tags(py)?.into_bound(py);
        let shown = tags.iter().take(SHOWN_TAGS).into_py_dict(py)?;
        let more =
            if tags.len() > SHOWN_TAGS { format!(" and {} more", tags.len() - SHOWN_TAGS) } else { String::new() };
        Ok(format!("<{} {}{version}{body} {shown}{more}>", self.kind(), self.id()))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let [a, b] = [&self.object, &other.object];
        let is_same_but_for_tags = (a.id, a.meta, &a.user, &a.body) == (b.id, b.meta, &b.user, &b.body);
        Ok(is_same_but_for_tags && self.tags(py)?.bind(py).eq(other.tags(py)?)?)
    }

    fn __hash__(&self) -> i64 {
        self.object.id
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Self::of(self.current(py)?, self.view.clone()))
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, py: Python<'_>, _memo: Bound<'_, PyAny>) -> PyResult<Self> {
        self.__copy__(py)
    }

    /// A pickle has no view, so a way or a relation loses its geometry.
    fn __getnewargs_ex__<'py>(this: &Bound<'py, Self>) -> PyResult<((String,), Bound<'py, PyDict>)> {
        let fields = PyDict::new(this.py());
        for name in ["tags", "nodes", "members", "version", "timestamp", "changeset", "uid", "user", "visible"] {
            fields.set_item(name, this.getattr(name)?)?;
        }
        fields.set_item("location", this.get().lon().zip(this.get().lat()))?;
        Ok(((this.get().reference(),), fields))
    }
}

fn known(number: u32) -> Option<u32> {
    (number != 0).then_some(number)
}

fn instant(time: &Bound<'_, PyDateTime>) -> PyResult<Timestamp> {
    if time.getattr("tzinfo")?.is_none() {
        return Err(usage("a timestamp needs a time zone"));
    }
    let seconds: f64 = time.call_method0("timestamp")?.extract()?;
    Timestamp::from_seconds(seconds as i64).ok_or_else(|| usage("the timestamp is out of range"))
}

fn geojson<'py>(py: Python<'py>, geometry: &Geometry) -> PyResult<Bound<'py, PyAny>> {
    let mut text = String::new();
    geometry.write_geojson(&mut text);
    py.import("json")?.call_method1("loads", (text,))
}
