//! Says in JSON Schema 2020-12 what Swagger 2.0, OpenAPI 3.0 and OpenAPI 3.1 say in their own ways.
//!
//! The translation starts at the task's schema and follows its references, so a mistake elsewhere in a file does no
//! harm. The result is one document that refers only to itself.

mod api;
mod body;
mod discriminator;
mod family;
mod files;
mod keywords;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use equitri_protocol::Role;
use serde_json::{Map, Value, json};
use url::Url;

use super::dialect::Dialect;
pub(crate) use api::{Api, Credentials, Operation, Parameter};
pub(crate) use body::{Body, Kind, Property};
use discriminator::Discriminator;
use family::Families;
use files::Node;
use keywords::Holds;

/// One schema is translated once for each [`Use`] of it, so a small file could otherwise fill the memory.
const MAX_DEFINITIONS: usize = 100_000;

/// The properties that need not be there, although a `required` may list them. `None` under `if` and `not`, where
/// `required` is a question and must stay as it is written.
type Excused = Option<BTreeSet<String>>;

/// A schema, and the circumstances that change its translation.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Use {
    node: Node,
    excused: Excused,
    /// One of its subtypes builds on it, so its discriminator has made its choice already.
    as_parent: bool,
}

struct Translation<'a> {
    families: &'a mut Families,
    /// `readOnly` or `writeOnly`: the mark of the properties that the task's author does not send.
    unsent: &'static str,
    discriminators: HashMap<Node, Option<Rc<Discriminator>>>,
    /// The name of each use under `$defs`.
    names: HashMap<Use, String>,
    untranslated: Vec<Use>,
}

/// The JSON Schema for the tasks that `author` sends, from the schema at `pointer` in the file at `url`.
pub(super) fn translate(
    url: Url,
    document: Value,
    dialect: Dialect,
    pointer: &str,
    author: Role,
) -> Result<Value, String> {
    let files = files::Files::new(url, document, dialect);
    let task = files.root().at(pointer).ok_or("it does not point at a schema")?;
    translate_schema(&mut Families::new(files), task, author)
}

fn translate_schema(families: &mut Families, schema: Node, author: Role) -> Result<Value, String> {
    let mut translation = Translation {
        families,
        // The API is the master's: its versions are the responses, and the follower's are the requests.
        unsent: if author == Role::Master { "writeOnly" } else { "readOnly" },
        discriminators: HashMap::new(),
        names: HashMap::new(),
        untranslated: Vec::new(),
    };
    let root = translation.refer(schema, &Some(BTreeSet::new()), false);
    let mut definitions = Map::new();
    while let Some(next) = translation.untranslated.pop() {
        if translation.names.len() > MAX_DEFINITIONS {
            return Err(format!("it unfolds into more than {MAX_DEFINITIONS} schemas"));
        }
        definitions.insert(translation.names[&next].clone(), translation.schema(&next)?);
    }
    Ok(json!({"$ref": root["$ref"], "$defs": definitions}))
}

impl Translation<'_> {
    /// A reference to the translation of `node`, which is made later.
    fn refer(&mut self, node: Node, excused: &Excused, as_parent: bool) -> Value {
        let number = self.names.len();
        let name = self.names.entry(Use { node, excused: excused.clone(), as_parent }).or_insert_with_key(|new| {
            self.untranslated.push(new.clone());
            // An error in a schema is reported under this name.
            format!("{}.{number}", new.node.name().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
        });
        json!({"$ref": format!("#/$defs/{name}")})
    }

    fn schema(&mut self, Use { node, excused, as_parent }: &Use) -> Result<Value, String> {
        match node.value() {
            Value::Object(_) => {}
            // YAML's reading of a property's name with nothing after it.
            Value::Null => return Ok(true.into()),
            other => return Ok(other.clone()),
        }
        let excused = excused.as_ref().map(|outer| outer | &self.unsent_properties(node));
        let discriminator = self.discriminator(node);
        let replaced = discriminator.as_ref().and_then(|it| it.alternatives_keyword());

        let mut schema = Map::new();
        for (keyword, holds, inner) in node.keywords().filter(|(keyword, ..)| Some(*keyword) != replaced) {
            let value = match holds {
                Holds::Reference => {
                    let reference = inner.value().as_str().ok_or("a $ref is not text: in YAML, put it in quotes")?;
                    let target = self.families.files.resolve(node, reference)?;
                    let as_parent = if node.is_alias() { *as_parent } else { self.is_parent(&target, node) };
                    schema.insert("$ref".to_owned(), self.refer(target, &excused, as_parent)["$ref"].take());
                    continue;
                }
                Holds::Data => inner.value().clone(),
                Holds::Schemas if inner.value().is_array() => {
                    inner.items().map(|item| self.inner(node, keyword, item, &excused)).collect::<Result<_, _>>()?
                }
                Holds::Schemas => self.inner(node, keyword, inner, &excused)?,
                Holds::NamedSchemas => {
                    let named = |(name, member)| Ok((name, self.inner(node, keyword, member, &excused)?));
                    Value::Object(inner.members().map(named).collect::<Result<_, String>>()?)
                }
            };
            schema.insert(keyword.to_owned(), value);
        }
        keywords::modernize(&mut schema);
        if let Some((Value::Array(required), excused)) = schema.get_mut("required").zip(excused.as_ref()) {
            required.retain(|name| name.as_str().is_none_or(|name| !excused.contains(name)));
        }

        let schema = match discriminator.filter(|_| !as_parent) {
            Some(discriminator) => discriminator.apply(schema, |choice| self.refer(choice.clone(), &excused, false)),
            None => schema.into(),
        };
        // Authors mean by `nullable` that null is valid, whatever the other keywords say. Unlike `anyOf`, this form
        // reports a violation at its own path and rule.
        let nullable = node.is_marked("nullable") || node.is_marked("x-nullable");
        Ok(if nullable { json!({"if": {"type": "null"}, "else": schema}) } else { schema })
    }

    /// Translates `node`, which stands under `keyword` in `outer`.
    fn inner(&mut self, outer: &Node, keyword: &str, node: Node, excused: &Excused) -> Result<Value, String> {
        let excused = match keyword {
            "if" | "not" => None,
            "allOf" | "anyOf" | "then" | "else" | "dependentSchemas" => excused.clone(),
            // The others describe another value. So does `oneOf` here, whose branches may differ only in `required`.
            _ => excused.as_ref().map(|_| BTreeSet::new()),
        };
        let as_parent = keyword == "allOf" && self.is_parent(&node, outer);
        self.schema(&Use { node, excused, as_parent })
    }

    /// The properties that the task's author does not send, wherever the schema or its parents declare them.
    fn unsent_properties(&mut self, node: &Node) -> BTreeSet<String> {
        let lineage = self.families.lineage(node);
        let properties = lineage.iter().filter_map(|it| it.keyword("properties")).flat_map(|it| it.members());
        let unsent = properties
            .filter(|(_, property)| self.families.lineage(property).iter().any(|it| it.is_marked(self.unsent)));
        unsent.map(|(name, _)| name).collect()
    }

    fn discriminator(&mut self, node: &Node) -> Option<Rc<Discriminator>> {
        let read = |node: &Node| Discriminator::of(node, self.families).map(Rc::new);
        self.discriminators.entry(node.clone()).or_insert_with_key(read).clone()
    }

    /// Whether `part` has a discriminator that can lead to `whole`, which builds on it.
    fn is_parent(&mut self, part: &Node, whole: &Node) -> bool {
        let part = self.families.original(part);
        self.discriminator(&part).is_some_and(|discriminator| discriminator.leads_to(whole))
    }
}
