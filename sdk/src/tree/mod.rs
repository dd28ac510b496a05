//! The places in a request that a plugin has visited, and what it did to them.
//!
//! A place is read from the host only when its value is asked for, and split into its parts only
//! when one of those is. Nothing here recurses: objects nest 1,000 deep and the stack is small.
//!
//! Text is leaked on purpose. That lets reads hand out plain `&str`, and the instance's whole
//! memory goes when the request ends.

mod edit;
mod merge;
mod pair;
mod patch;

use std::borrow::Cow;

use crate::host::Host;
use crate::text::{self, Kind};

pub(crate) type Id = usize;

/// The AdmissionRequest.
pub(crate) const ROOT: Id = 0;

/// Up to this size, copying a value costs about as much as asking the host about it.
const SMALL: usize = 256;
/// A list of up to this many items stays in the host while they are visited. The host finds an item
/// by walking its list, so longer ones are better copied.
const FEW: usize = 32;
/// A value's text is searched this many times before it is split into parts, which costs more than
/// a search but is done once.
const SEARCHES: u8 = 4;

/// How a place is reached from its parent.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Key(&'static str),
    /// The item that had this index when the list was read.
    Item(usize),
    /// An item that the plugin added.
    Added,
    /// An item that was searched for in vain. An edit adds it, starting from this JSON.
    Wanted(&'static str),
    /// Not part of the object: a lookup's answer, or an item beyond the end of its list.
    Apart,
}

#[derive(Clone, Copy)]
enum Content {
    Unread,
    Absent,
    Json(&'static str),
}

struct Place {
    parent: Id,
    step: Step,
    /// The value, apart from edits to `children`.
    content: Content,
    /// What `content` was before it was first overwritten; `Unread` if it never was.
    original: Content,
    /// A map's in the order of their keys, a list's in its present order. Removed ones stay.
    children: Vec<Id>,
    /// `children` has every part of `content`.
    open: bool,
    /// How often `content` was searched for a value beneath it.
    searches: u8,
    /// There is an edit here or beneath.
    edited: bool,
}

pub(crate) struct Tree {
    host: &'static dyn Host,
    places: Vec<Place>,
    /// The object under review, which alone may be edited.
    pub(crate) subject: Option<Id>,
    wanted: Vec<Id>,
    /// Strings with escapes, by the address of their literal, so that each is decoded once.
    decoded: Vec<(*const u8, &'static str)>,
}

fn keep(text: Cow<'static, str>) -> &'static str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.leak(),
    }
}

/// Appends a segment to a JSON pointer.
fn push_segment(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}

impl Tree {
    pub(crate) fn new(host: &'static dyn Host) -> Self {
        let places = Vec::with_capacity(32);
        let mut tree =
            Self { host, places, subject: None, wanted: Vec::new(), decoded: Vec::new() };
        tree.add(ROOT, Step::Apart, Content::Unread);
        tree
    }

    fn add(&mut self, parent: Id, step: Step, content: Content) -> Id {
        let (original, children) = (Content::Unread, Vec::new());
        self.places.push(Place {
            parent,
            step,
            content,
            original,
            children,
            open: false,
            searches: 0,
            edited: false,
        });
        self.places.len() - 1
    }

    /// A value from elsewhere, to be read in the same way as the request.
    pub(crate) fn adopt(&mut self, json: String) -> Id {
        self.add(ROOT, Step::Apart, Content::Json(json.leak()))
    }

    /// A place and then its ancestors, short of the root.
    fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self.places[id].parent))
            .take_while(|&id| id != ROOT)
    }

    /// Where a place is in the request as it came.
    pub(crate) fn pointer(&self, id: Id) -> String {
        let mut pointer = String::with_capacity(64);
        let mut lineage = Vec::with_capacity(8);
        lineage.extend(self.lineage(id));
        for id in lineage.into_iter().rev() {
            match self.places[id].step {
                Step::Key(key) => push_segment(&mut pointer, key),
                Step::Item(index) => push_segment(&mut pointer, &index.to_string()),
                _ => push_segment(&mut pointer, "-"),
            }
        }
        pointer
    }

    pub(crate) fn key(&self, id: Id) -> Option<&'static str> {
        if let Step::Key(key) = self.places[id].step { Some(key) } else { None }
    }

    /// The place of a map's key, whether or not either exists.
    pub(crate) fn child(&mut self, map: Id, key: &str) -> Id {
        // In a pointer, such a key could select an item of a list.
        if key.bytes().all(|byte| byte.is_ascii_digit()) {
            self.json(map);
        }
        self.child_or(map, key, || key.to_owned().leak())
    }

    fn child_or(&mut self, map: Id, key: &str, kept: impl FnOnce() -> &'static str) -> Id {
        let children = &self.places[map].children;
        match children.binary_search_by(|&child| self.key(child).cmp(&Some(key))) {
            Ok(at) => children[at],
            // Keys must not get among a list's items.
            Err(_) if self.holds_items(map) => self.add(map, Step::Key(kept()), Content::Absent),
            Err(at) => {
                let content = if self.places[map].open { Content::Absent } else { Content::Unread };
                let child = self.add(map, Step::Key(kept()), content);
                self.places[map].children.insert(at, child);
                child
            }
        }
    }

    fn holds_items(&self, id: Id) -> bool {
        let place = &self.places[id];
        matches!(place.content, Content::Json(json) if text::kind(json) == Kind::List)
            || place.children.first().is_some_and(|&child| self.key(child).is_none())
    }

    /// A place's content. It stays `Unread` if the host has it and it is longer than `limit`.
    fn read(&mut self, id: Id, limit: usize) -> Content {
        let unread = |id: &Id| matches!(self.places[*id].content, Content::Unread);
        if !unread(&id) {
            return self.places[id].content;
        }
        if unread(&ROOT) && self.lineage(id).all(|id| unread(&id)) {
            self.places[id].content = match self.host.select(&self.pointer(id)) {
                None => Content::Absent,
                Some(len) if len > limit => Content::Unread,
                Some(len) => Content::Json(self.host.take(len).leak()),
            };
        } else {
            let mut below = Vec::with_capacity(8);
            below.extend(self.lineage(id).take_while(unread));
            match self.search(&below) {
                Some(content) => self.places[id].content = content,
                None => below.into_iter().rev().for_each(|id| self.open(self.places[id].parent)),
            }
        }
        self.places[id].content
    }

    /// Finds the first of `below`, a place and its unread ancestors, in the text above them.
    fn search(&mut self, below: &[Id]) -> Option<Content> {
        let above = self.places[*below.last()?].parent;
        let Place { content: Content::Json(json), searches: ..SEARCHES, .. } = self.places[above]
        else {
            return None;
        };
        if below.iter().any(|&id| self.key(id).is_none()) {
            return None;
        }
        self.places[above].searches += 1;
        let keys = below.iter().rev().filter_map(|&id| self.key(id));
        Some(text::under(json, keys).map_or(Content::Absent, Content::Json))
    }

    /// A place's content, without the edits beneath it.
    pub(crate) fn json(&mut self, id: Id) -> Option<&'static str> {
        if let Content::Json(json) = self.read(id, usize::MAX) { Some(json) } else { None }
    }

    pub(crate) fn kind(&mut self, id: Id) -> Kind {
        self.json(id).map_or(Kind::Null, text::kind)
    }

    /// Whether there is a value other than null.
    pub(crate) fn exists(&mut self, id: Id) -> bool {
        matches!(self.read(id, SMALL), Content::Unread) || self.kind(id) != Kind::Null
    }

    pub(crate) fn str(&mut self, id: Id) -> Option<&'static str> {
        let quoted = self.json(id).filter(|json| text::kind(json) == Kind::String)?;
        let known = self.decoded.binary_search_by_key(&quoted.as_ptr(), |known| known.0);
        Some(match known.map_err(|at| (at, text::unquote(quoted))) {
            Ok(at) => self.decoded[at].1,
            Err((_, Cow::Borrowed(text))) => text,
            Err((at, text)) => {
                self.decoded.insert(at, (quoted.as_ptr(), keep(text)));
                self.decoded[at].1
            }
        })
    }

    /// Gives every part of a place a place of its own.
    fn open(&mut self, id: Id) {
        if self.places[id].open {
            return;
        }
        let json = match self.places[id].content {
            Content::Json(json) => json,
            _ => "null",
        };
        let fill = |place: &mut Place, content| {
            if matches!(place.content, Content::Unread) {
                place.content = content;
            }
        };
        for (key, value) in text::members(json) {
            let key = keep(key);
            let child = self.child_or(id, key, || key);
            fill(&mut self.places[child], Content::Json(value));
        }
        let known = std::mem::take(&mut self.places[id].children);
        let mut items = Vec::new();
        for (index, item) in text::items(json).enumerate() {
            let visited =
                known.get(index).filter(|&&child| self.places[child].step == Step::Item(index));
            let child = visited
                .copied()
                .unwrap_or_else(|| self.add(id, Step::Item(index), Content::Unread));
            fill(&mut self.places[child], Content::Json(item));
            items.push(child);
        }
        for &child in &known {
            fill(&mut self.places[child], Content::Absent);
        }
        self.places[id].children = if text::kind(json) == Kind::List { items } else { known };
        self.places[id].open = true;
    }

    /// The parts that a map or a list has now; none if the place holds another kind.
    pub(crate) fn parts(&mut self, id: Id, kind: Kind) -> Vec<Id> {
        if kind == Kind::Map || !self.visit_items_in_host(id) {
            if self.kind(id) != kind {
                return Vec::new();
            }
            self.open(id);
        }
        let mut parts = self.places[id].children.clone();
        parts.retain(|&part| !matches!(self.places[part].content, Content::Absent));
        parts
    }

    /// Finds the items of a large but short list without copying it, if it is one.
    fn visit_items_in_host(&mut self, list: Id) -> bool {
        if !matches!(self.read(list, SMALL), Content::Unread) {
            return false;
        }
        if self.places[list].children.is_empty() {
            for index in 0..self.count_in_host(self.pointer(list)).unwrap_or(0) {
                let item = self.add(list, Step::Item(index), Content::Unread);
                self.places[list].children.push(item);
            }
        }
        self.holds_items(list)
    }

    /// The length of a short list. A map answers to pointers with numbers too, but only in a list do
    /// the items and their commas add up to the whole.
    fn count_in_host(&self, mut pointer: String) -> Option<usize> {
        let mut left = self.host.select(&pointer)? - 1;
        pointer.push('/');
        let end = pointer.len();
        for index in 0..FEW {
            pointer.truncate(end);
            pointer.push_str(&index.to_string());
            left = left.checked_sub(self.host.select(&pointer)? + 1)?;
            if left == 0 {
                return Some(index + 1);
            }
        }
        None
    }

    pub(crate) fn item(&mut self, list: Id, index: usize) -> Id {
        let item = self.parts(list, Kind::List).get(index).copied();
        item.unwrap_or_else(|| self.add(list, Step::Apart, Content::Absent))
    }

    /// The first item whose `key` is `value`, or the place where an edit would add it.
    pub(crate) fn find(&mut self, list: Id, key: &str, value: &str) -> Id {
        for item in self.parts(list, Kind::List) {
            let field = self.child(item, key);
            if self.str(field) == Some(value) {
                return item;
            }
        }
        let mut seed = String::from("{");
        text::quote(&mut seed, key);
        seed.push(':');
        text::quote(&mut seed, value);
        seed.push('}');
        let earlier = self.wanted.iter().copied().find(|&id| {
            let place = &self.places[id];
            place.parent == list && matches!(place.step, Step::Wanted(wanted) if wanted == seed)
        });
        earlier.unwrap_or_else(|| {
            let item = self.add(list, Step::Wanted(seed.leak()), Content::Absent);
            self.wanted.push(item);
            item
        })
    }

    /// The JSON of a place, with every edit.
    pub(crate) fn render(&mut self, id: Id) -> Option<Cow<'static, str>> {
        enum Piece {
            Part(Id),
            Close(char),
        }
        let json = self.json(id)?;
        if !self.places[id].edited || text::is_plain(json) {
            return Some(Cow::Borrowed(json));
        }
        let mut out = String::with_capacity(json.len());
        let mut pending = vec![Piece::Part(id)];
        while let Some(piece) = pending.pop() {
            let part = match piece {
                Piece::Part(part) => part,
                Piece::Close(bracket) => {
                    out.push(bracket);
                    continue;
                }
            };
            if part != id {
                if !out.ends_with(['{', '[']) {
                    out.push(',');
                }
                if let Some(key) = self.key(part) {
                    text::quote(&mut out, key);
                    out.push(':');
                }
            }
            let json = self.json(part).unwrap_or("null");
            if self.places[part].edited && !text::is_plain(json) {
                let kind = text::kind(json);
                out.push_str(&json[..1]);
                pending.push(Piece::Close(if kind == Kind::Map { '}' } else { ']' }));
                pending.extend(self.parts(part, kind).into_iter().rev().map(Piece::Part));
            } else {
                out.push_str(json);
            }
        }
        Some(Cow::Owned(out))
    }
}
