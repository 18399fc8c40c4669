//! The fields that an OpenAPI file gives one body, as a flat list.

use std::collections::VecDeque;

use equitri_protocol::Pointer;
use serde_json::Value;

use super::family::Families;
use super::files::Node;

/// Schemas that refer to each other can unfold without end. The protocol's fields are near the top.
const MAX_PROPERTIES: usize = 2000;
const MAX_DEPTH: usize = 6;
const MAX_ALTERNATIVES: usize = 64;

#[derive(Default)]
pub(crate) struct Body {
    /// The least deep come first. `*` in a place stands for each element of an array.
    pub properties: Vec<Property>,
    /// The place of its schema in the main file, if it is there.
    pub fragment: Option<String>,
    pub(super) schema: Option<Node>,
}

pub(crate) struct Property {
    pub place: Pointer,
    pub kind: Kind,
    /// Whether the object that holds it must have it.
    pub is_required: bool,
    pub is_read_only: bool,
    /// The only values that it may have, if the file lists them.
    pub choices: Vec<Value>,
    /// A value that the file gives for it.
    pub suggestion: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Object,
    Array,
    Number,
    Flag,
    /// Also where the file does not say.
    Text,
}

/// The schemas that describe one value.
struct Description {
    /// Those that always hold.
    certain: Vec<Node>,
    /// Those of its alternatives and subtypes.
    possible: Vec<Node>,
}

impl Body {
    pub(super) fn read(families: &mut Families, schema: Option<Node>) -> Self {
        let Some(schema) = schema else { return Self::default() };
        let root = families.files.root().clone();
        let is_named = |place: &&str| place.starts_with("/components/schemas/") || place.starts_with("/definitions/");
        let original = families.original(&schema);
        let fragment = original.pointer_beside(&root).filter(is_named).or(schema.pointer_beside(&root));
        Self { properties: unfold(families, &schema), fragment: fragment.map(str::to_owned), schema: Some(schema) }
    }

    pub fn get(&self, place: &Pointer) -> Option<&Property> {
        self.properties.iter().find(|property| property.place == *place)
    }

    /// The places that hold a text, a number or a flag.
    pub fn plain_places(&self) -> impl Iterator<Item = &Pointer> {
        self.properties.iter().filter(|property| property.is_plain()).map(|property| &property.place)
    }

    /// The required fields that `sent` lacks. For a missing object, those are the fields that it must have.
    pub fn lacking(&self, sent: &Value) -> Vec<&Property> {
        let mut lacking: Vec<&Property> = Vec::new();
        for property in self.properties.iter().filter(|it| it.is_required && !it.is_read_only) {
            let parent = Pointer::new(property.place.keys().split_last().map_or(&[][..], |(_, parents)| parents));
            let is_expected = parent.get(sent).is_some() || lacking.iter().any(|it| it.place == parent);
            if is_expected && property.place.get(sent).is_none() {
                lacking.push(property);
            }
        }
        let holds_another =
            |outer: &Property| lacking.iter().any(|it| it.place != outer.place && outer.place.covers(&it.place));
        lacking.iter().copied().filter(|property| !holds_another(property)).collect()
    }
}

impl Property {
    pub fn is_plain(&self) -> bool {
        !matches!(self.kind, Kind::Object | Kind::Array)
    }

    /// A value for a constant, as TOML spells it.
    pub fn sample(&self) -> String {
        match (&self.suggestion, self.kind) {
            (_, Kind::Object) => "{}".to_owned(),
            (_, Kind::Array) => "[]".to_owned(),
            (Some(value), Kind::Text) if !value.is_string() => format!("\"{value}\""),
            (Some(value), _) => value.to_string(),
            (None, Kind::Number) => "1".to_owned(),
            (None, Kind::Flag) => "false".to_owned(),
            (None, Kind::Text) => "\"VALUE\"".to_owned(),
        }
    }
}

impl Description {
    fn of(families: &mut Families, schema: &Node) -> Self {
        let (mut certain, mut possible) = (families.lineage(schema).to_vec(), Vec::new());
        for node in certain.clone() {
            let listed = ["oneOf", "anyOf"].into_iter().filter_map(|it| node.keyword(it)).flat_map(|it| it.items());
            let mut alternatives = Vec::from_iter(listed.filter(|it| it.value()["type"] != "null"));
            // OpenAPI 3.1 says "this, or null" with two alternatives.
            let known = if alternatives.len() == 1 { &mut certain } else { &mut possible };
            if node.member("discriminator").is_some() && node == families.original(schema) {
                alternatives.extend(families.subtypes(&node).into_iter().map(|(_, subtype)| subtype));
            }
            known.extend(alternatives.iter().take(MAX_ALTERNATIVES).flat_map(|it| families.lineage(it).to_vec()));
        }
        Self { certain, possible }
    }

    fn all(&self) -> impl Iterator<Item = &Node> {
        self.certain.iter().chain(&self.possible)
    }

    fn kind(&self) -> Kind {
        let has_type = |wanted: &str| {
            let mut types = self.all().map(|node| &node.value()["type"]);
            types.any(|it| it == wanted || it.as_array().is_some_and(|list| list.iter().any(|it| it == wanted)))
        };
        match () {
            () if has_type("array") => Kind::Array,
            () if has_type("object") || self.all().any(|node| node.keyword("properties").is_some()) => Kind::Object,
            () if has_type("integer") || has_type("number") => Kind::Number,
            () if has_type("boolean") => Kind::Flag,
            () => Kind::Text,
        }
    }

    fn requires(&self, name: &str) -> bool {
        self.certain.iter().filter_map(|node| node.value()["required"].as_array()).flatten().any(|it| it == name)
    }
}

/// The values of the first `enum` or `const` among these schemas.
pub(super) fn choices(schemas: &[Node]) -> Vec<Value> {
    let listed = schemas.iter().map(Node::value).find_map(|schema| match schema.get("const") {
        Some(only) => Some(vec![only.clone()]),
        None => schema["enum"].as_array().cloned(),
    });
    listed.into_iter().flatten().filter(is_plain).collect()
}

/// The default, or else the least remarkable choice, or else an example.
pub(super) fn suggestion(schemas: &[Node]) -> Option<Value> {
    let given = |at: &str| schemas.iter().find_map(|it| it.value().pointer(at).filter(|it| is_plain(it)).cloned());
    let choices = choices(schemas);
    let usual = choices.iter().find(|it| it.as_str().is_some_and(|text| text.eq_ignore_ascii_case("normal")));
    given("/default")
        .or(usual.or(choices.first()).cloned())
        .or_else(|| given("/example"))
        .or_else(|| given("/examples/0"))
}

fn is_plain(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

fn unfold(families: &mut Families, schema: &Node) -> Vec<Property> {
    let mut properties: Vec<Property> = Vec::new();
    // Each has the schemas that it lies within, so that one which holds itself is unfolded once.
    let mut waiting = VecDeque::from([(Vec::<String>::new(), schema.clone(), Vec::new())]);
    while let Some((keys, schema, mut around)) = waiting.pop_front() {
        let original = families.original(&schema);
        if keys.len() >= MAX_DEPTH || around.contains(&original) {
            continue;
        }
        around.push(original);
        let outer = Description::of(families, &schema);
        if let Some(items) = outer.all().find_map(|node| node.keyword("items")) {
            waiting.push_back(([&keys[..], &["*".to_owned()]].concat(), items, around.clone()));
        }
        for (name, node) in outer.all().filter_map(|node| node.keyword("properties")).flat_map(|it| it.members()) {
            if properties.len() >= MAX_PROPERTIES {
                return properties;
            }
            let place = Pointer::new(keys.iter().chain([&name]));
            if name.is_empty() || properties.iter().any(|known| known.place == place) {
                continue;
            }
            let inner = Description::of(families, &node);
            let property = Property {
                kind: inner.kind(),
                is_required: outer.requires(&name),
                is_read_only: inner.certain.iter().any(|it| it.is_marked("readOnly")),
                choices: choices(&inner.certain),
                suggestion: suggestion(&inner.certain),
                place,
            };
            if !property.is_plain() {
                waiting.push_back((property.place.keys().to_vec(), node, around.clone()));
            }
            properties.push(property);
        }
    }
    properties
}
