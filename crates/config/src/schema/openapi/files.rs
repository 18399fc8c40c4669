//! An OpenAPI file, the local files that it refers to, and places in them.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::keywords::{self, Holds};
use crate::schema::dialect::Dialect;
use crate::schema::file;

pub(super) struct Files {
    root: Node,
    dialect: Dialect,
    /// Each file that has been read, and each schema in them that has an `$id` or an anchor.
    addresses: HashMap<Url, Node>,
}

struct File {
    url: Url,
    document: Value,
    reference_hides_siblings: bool,
}

/// A place in a file that holds a value.
#[derive(Clone)]
pub(super) struct Node {
    file: Rc<File>,
    pointer: String,
}

impl Files {
    pub fn new(url: Url, document: Value, dialect: Dialect) -> Self {
        let root = Node::top(url, document, dialect);
        let mut files = Self { root: root.clone(), dialect, addresses: HashMap::new() };
        files.add(&root);
        files
    }

    pub fn root(&self) -> &Node {
        &self.root
    }

    /// Where a `$ref`, or an entry of a discriminator's mapping, that stands in `from` leads.
    pub fn resolve(&mut self, from: &Node, reference: &str) -> Result<Node, String> {
        // A mapping may give the bare name of a schema, and old Swagger tools write a `$ref` that way too.
        if let Some(named) = self.root.schema_lists().find_map(|list| list.member(reference)) {
            return Ok(named);
        }
        let nowhere = || format!("the $ref {reference:?} leads nowhere");
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let mut url = from.base();
        if !address.is_empty() {
            url = url.join(address).map_err(|_| nowhere())?;
        }
        let resource = self.open(&url)?;
        let found = match percent_decode_str(fragment).decode_utf8_lossy() {
            pointer if pointer.is_empty() || pointer.starts_with('/') => resource.at(&pointer),
            anchor => self.addresses.get(&anchored(&resource.base(), &anchor)).cloned(),
        };
        found.ok_or_else(nowhere)
    }

    fn open(&mut self, url: &Url) -> Result<Node, String> {
        if let Some(known) = self.addresses.get(url) {
            return Ok(known.clone());
        }
        let top = Node::top(url.clone(), file::load_local(url)?, self.dialect);
        self.add(&top);
        Ok(top)
    }

    fn add(&mut self, top: &Node) {
        self.addresses.insert(top.file.url.clone(), top.clone());
        let mut unseen = vec![top.clone()];
        while let Some(node) = unseen.pop() {
            let value = node.value();
            let anchors = ["$anchor", "$dynamicAnchor"].iter().filter_map(|keyword| value[keyword].as_str());
            // Before 2019, an anchor was written as an `$id` that starts with #.
            let id = value["$id"].as_str().map(|id| id.strip_prefix('#').unwrap_or(""));
            for anchor in anchors.chain(id) {
                self.addresses.entry(anchored(&node.base(), anchor)).or_insert_with(|| node.clone());
            }
            unseen.extend(node.items().chain(node.members().map(|(_, member)| member)));
        }
    }
}

impl Node {
    fn top(url: Url, document: Value, dialect: Dialect) -> Self {
        // A plain JSON Schema among the files may name a draft of its own.
        let draft = document["$schema"].as_str();
        let reference_hides_siblings = draft.map_or(dialect == Dialect::BeforeOpenApi31, |it| it.contains("/draft-0"));
        Self { file: Rc::new(File { url, document, reference_hides_siblings }), pointer: String::new() }
    }

    pub fn value(&self) -> &Value {
        self.file.document.pointer(&self.pointer).unwrap_or(&Value::Null)
    }

    pub fn at(&self, pointer: &str) -> Option<Self> {
        self.value().pointer(pointer)?;
        Some(Self { file: self.file.clone(), pointer: format!("{}{pointer}", self.pointer) })
    }

    pub fn member(&self, key: &str) -> Option<Self> {
        self.value().get(key).map(|_| self.step(key))
    }

    pub fn members(&self) -> impl Iterator<Item = (String, Self)> + use<> {
        let keys = self.value().as_object().into_iter().flat_map(|members| members.keys());
        keys.map(|key| (key.clone(), self.step(key))).collect::<Vec<_>>().into_iter()
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<> {
        let array = self.clone();
        (0..self.value().as_array().map_or(0, Vec::len)).map(move |index| array.step(&index.to_string()))
    }

    /// The keywords of this schema that decide what is valid.
    pub fn keywords(&self) -> impl Iterator<Item = (&'static str, Holds, Self)> {
        let written = self.value().as_object().into_iter().flatten();
        let known = written.filter_map(|(key, value)| keywords::find(key, value));
        let hidden = self.file.reference_hides_siblings && self.value()["$ref"].is_string();
        known
            .filter(move |(_, holds)| !hidden || *holds == Holds::Reference)
            .map(|(key, holds)| (key, holds, self.step(key)))
    }

    pub fn keyword(&self, wanted: &str) -> Option<Self> {
        self.keywords().find(|(keyword, ..)| *keyword == wanted).map(|(.., inner)| inner)
    }

    /// Whether it is a reference and nothing more.
    pub fn is_alias(&self) -> bool {
        self.keywords().map(|(keyword, ..)| keyword).eq(["$ref"])
    }

    /// For `nullable`, `readOnly` and the like. They count beside a `$ref` in every version, since authors write
    /// them there and they only ever admit more.
    pub fn is_marked(&self, keyword: &str) -> bool {
        self.value()[keyword] == true
    }

    /// Its key, or for a whole file the file's name without its extension.
    pub fn name(&self) -> String {
        if let Some((_, key)) = self.pointer.rsplit_once('/') {
            return key.replace("~1", "/").replace("~0", "~");
        }
        let path = self.file.url.to_file_path().unwrap_or_default();
        path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Its place, if it is in the same file as `other`.
    pub fn pointer_beside(&self, other: &Self) -> Option<&str> {
        Rc::ptr_eq(&self.file, &other.file).then_some(&self.pointer)
    }

    /// The objects in which this file lists its schemas by name.
    pub fn schema_lists(&self) -> impl Iterator<Item = Self> {
        ["/components/schemas", "/definitions"].into_iter().filter_map(|place| self.at(place))
    }

    fn step(&self, key: &str) -> Self {
        let pointer = format!("{}/{}", self.pointer, key.replace('~', "~0").replace('/', "~1"));
        Self { file: self.file.clone(), pointer }
    }

    /// The address from which references here are counted: the file's, unless an `$id` here or above gives another.
    fn base(&self) -> Url {
        let ends = self.pointer.match_indices('/').map(|(end, _)| end).chain([self.pointer.len()]);
        let ids = ends.filter_map(|end| self.file.document.pointer(&self.pointer[..end])?["$id"].as_str());
        anchored(&ids.fold(self.file.url.clone(), |base, id| base.join(id).unwrap_or(base)), "")
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.file, &other.file) && self.pointer == other.pointer
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Rc::as_ptr(&self.file), &self.pointer).hash(state);
    }
}

fn anchored(url: &Url, anchor: &str) -> Url {
    let mut url = url.clone();
    url.set_fragment(Some(anchor).filter(|anchor| !anchor.is_empty()));
    url
}
