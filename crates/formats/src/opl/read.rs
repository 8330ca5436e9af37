//! Reading OPL, in pieces of whole lines on the thread pool.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use osmtide_model::{Error, Meta, ObjectId, ObjectList, ObjectType, Result, StringId};

use crate::remarks::Remarks;
use crate::{Pipeline, fields, limits};

const PIECE_BYTES: u64 = 1 << 20;

pub(crate) fn read(mut source: impl BufRead, remarks: Remarks) -> impl Iterator<Item = Result<ObjectList>> {
    let mut next_line = 1;
    let mut ended = false;
    let mut jobs = std::iter::from_fn(move || {
        let piece = if ended { return None } else { next_piece(&mut source) };
        ended = piece.as_ref().map_or(true, Vec::is_empty);
        let first_line = next_line;
        next_line += piece.iter().flatten().filter(|&&byte| byte == b'\n').count();
        let remarks = remarks.clone();
        Some(move || parse(&piece?, first_line, &remarks))
    });
    let mut pipeline = Pipeline::new(2);
    std::iter::from_fn(move || pipeline.next_from(&mut jobs))
}

fn next_piece(source: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut piece = Vec::new();
    source.take(PIECE_BYTES).read_to_end(&mut piece)?;
    let rest_of_line = source.take(limits::OBJECT_TEXT.most as u64 + 1).read_until(b'\n', &mut piece)?;
    limits::OBJECT_TEXT.check(rest_of_line)?;
    Ok(piece)
}

fn parse(piece: &[u8], first_line: usize, remarks: &Remarks) -> Result<ObjectList> {
    let mut list = ObjectList::default();
    for (number, line) in (first_line..).zip(piece.split(|&byte| byte == b'\n')) {
        let mut parse_lines = || {
            let line = str::from_utf8(line)
                .map_err(|_| Error::input("the text is not UTF-8").with_hint("save it as UTF-8"))?;
            line.trim_start_matches('\u{feff}').split('\r').try_for_each(|line| parse_line(line, &mut list, remarks))
        };
        parse_lines().map_err(|error| error.at(format_args!("line {number}")))?;
    }
    remarks.inspect(&list);
    Ok(list)
}

fn parse_line(line: &str, list: &mut ObjectList, remarks: &Remarks) -> Result<()> {
    let mut words = line.split_ascii_whitespace();
    let Some(first) = words.next().filter(|first| !first.starts_with('#')) else { return Ok(()) };
    if first.strip_prefix('c').is_some_and(|number| number.parse::<u64>().is_ok()) {
        remarks.pass_over("changesets");
        return Ok(());
    }
    let id = parse_id(first)?;
    let mut meta = Meta::default();
    let mut user = StringId::EMPTY;
    let mut x = None;
    let mut y = None;
    let mut seen = 0_u64;
    for word in words {
        let unknown = || {
            Error::input(format_args!("a {} cannot have the field {word:?}", id.kind))
                .with_hint("in OPL, a space within a tag, role or name is written %20%")
        };
        let (field, value) = word.split_at_checked(1).ok_or_else(unknown)?;
        match (field, id.kind) {
            ("v", _) => meta.version = fields::number(value, "version")?,
            ("d", _) if value == "V" || value == "D" => meta.visible = value == "V",
            ("c", _) => meta.changeset = fields::changeset(value)?,
            ("t", _) => meta.timestamp = fields::timestamp(value)?,
            ("i", _) => meta.uid = fields::number(value, "uid")?,
            ("u", _) => user = list.add_user(&unescape(value)?),
            ("T", _) => each(value, limits::TAGS, |tag| parse_tag(tag, list))?,
            ("x", ObjectType::Node) => x = fields::coordinate(value)?,
            ("y", ObjectType::Node) => y = fields::coordinate(value)?,
            ("N", ObjectType::Way) => parse_way_nodes(value, list)?,
            ("M", ObjectType::Relation) => each(value, limits::MEMBERS, |member| parse_member(member, list))?,
            _ => return Err(unknown()),
        }
        let bit = 1 << (word.as_bytes()[0] - b'A');
        if seen & bit != 0 {
            return Err(Error::input(format_args!("the field {field} is there twice")));
        }
        seen |= bit;
    }
    list.finish_object(id, meta, user, fields::location(x, y)?);
    Ok(())
}

fn parse_id(text: &str) -> Result<ObjectId> {
    let parse = |(kind, id): (&str, &str)| Some(ObjectId::new(kind.parse().ok()?, id.parse().ok()?));
    let id = text.split_at_checked(1).and_then(parse);
    id.ok_or_else(|| Error::input(format_args!("{text:?} is not an id like n123, w45 or r6")))
}

fn each(items: &str, limit: limits::Limit, mut parse: impl FnMut(&str) -> Result<()>) -> Result<()> {
    (1..).zip(items.split_terminator(',')).try_for_each(|(count, item)| limit.check(count).and_then(|()| parse(item)))
}

fn parse_tag(tag: &str, list: &mut ObjectList) -> Result<()> {
    let (key, value) = tag.split_once('=').ok_or_else(|| {
        Error::input(format_args!("the tag {tag:?} has no =")).with_hint("in OPL, a comma within a tag is written %2c%")
    })?;
    let key = list.add_string(&unescape(key)?);
    let value = list.add_string(&unescape(value)?);
    list.add_tag(key, value);
    Ok(())
}

fn parse_way_nodes(nodes: &str, list: &mut ObjectList) -> Result<()> {
    let mut locations = Vec::new();
    let has_locations = nodes.contains('x');
    each(nodes, limits::MEMBERS, |node| {
        let (id, location) = node.split_once('x').unwrap_or((node, ""));
        let id = id.strip_prefix('n').and_then(|id| id.parse().ok());
        list.add_way_node(id.ok_or_else(|| Error::input(format_args!("{node:?} is not a node like n123")))?);
        if has_locations {
            let (x, y) = location.split_once('y').unwrap_or((location, ""));
            locations.push(fields::location(fields::coordinate(x)?, fields::coordinate(y)?)?);
        }
        Ok(())
    })?;
    list.add_way_locations(locations);
    Ok(())
}

fn parse_member(member: &str, list: &mut ObjectList) -> Result<()> {
    let (id, role) =
        member.split_once('@').ok_or_else(|| Error::input(format_args!("the member {member:?} has no @")))?;
    let role = list.add_string(&unescape(role)?);
    list.add_member(parse_id(id)?, role);
    Ok(())
}

fn unescape(escaped: &str) -> Result<Cow<'_, str>> {
    let mut text = Cow::Borrowed("");
    let mut rest = escaped;
    while let Some((plain, after)) = rest.split_once('%') {
        let code = |(hex, after)| match hex {
            "" => Some(('%', after)),
            _ => Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, after)),
        };
        let bad = || Error::input(format_args!("{escaped:?} has a % that starts no escape like %20%"));
        let (character, after) = after.split_once('%').and_then(code).ok_or_else(bad)?;
        text.to_mut().push_str(plain);
        text.to_mut().push(character);
        rest = after;
    }
    text += rest;
    limits::STRING.check(text.len())?;
    Ok(text)
}
