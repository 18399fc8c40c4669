//! `discriminator`: the value of one property names the schema that an object must fit.
//!
//! Beside `oneOf` or `anyOf` it picks one of the alternatives, so that an object that would fit several is valid.
//! On its own it picks one of the subtypes, which are the schemas that build on this one.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::family::Families;
use super::files::Node;

pub(super) struct Discriminator {
    property: String,
    choices: Choices,
    alternatives: Option<Alternatives>,
    /// The choices that build on the discriminator's own schema, and so check all that it checks.
    subtypes: HashSet<Node>,
    /// The choices and all that they build on.
    reach: HashSet<Node>,
}

/// The schema that each value names. `None` for a value that the file knows, but does not tie to one schema.
type Choices = BTreeMap<String, Option<Node>>;

struct Alternatives {
    keyword: &'static str,
    branches: Vec<Node>,
    /// Each branch has a value that names it, so any other value is wrong.
    all_named: bool,
}

impl Discriminator {
    /// The schema's own discriminator or, if it has subtypes, one that it inherits.
    pub fn of(node: &Node, families: &mut Families) -> Option<Self> {
        let (property, mut choices) = declared_choices(node, families)?;
        let alternatives = Alternatives::of(node, &property, &mut choices, families);
        if alternatives.is_none() && choices.values().all(Option::is_none) {
            return None;
        }
        let (mut subtypes, mut reach) = (HashSet::new(), HashSet::new());
        for choice in choices.values().flatten().chain(alternatives.iter().flat_map(|it| &it.branches)) {
            let lineage = families.lineage(choice);
            subtypes.extend(lineage.contains(node).then(|| choice.clone()));
            reach.extend(lineage.iter().cloned());
        }
        Some(Self { property, choices, alternatives, subtypes, reach })
    }

    /// The keyword whose work the discriminator takes over.
    pub fn alternatives_keyword(&self) -> Option<&'static str> {
        self.alternatives.as_ref().map(|alternatives| alternatives.keyword)
    }

    pub fn leads_to(&self, node: &Node) -> bool {
        self.reach.contains(node)
    }

    /// Adds the choice to `own`, which holds the schema's other keywords. `refer` gives a reference to a schema.
    pub fn apply(&self, mut own: Map<String, Value>, mut refer: impl FnMut(&Node) -> Value) -> Value {
        let decided = self.choices.iter().filter_map(|(name, choice)| Some((name, choice.as_ref()?)));
        let (subtypes, others): (Vec<_>, Vec<_>) = decided.partition(|(_, choice)| self.subtypes.contains(choice));

        let undecided = self.alternatives.as_ref().map_or(true.into(), |alternatives| {
            let as_written =
                json!({alternatives.keyword: alternatives.branches.iter().map(&mut refer).collect::<Value>()});
            let known = json!({"properties": {&self.property: one_of(self.choices.keys())}});
            if alternatives.all_named { json!({"allOf": [known, as_written]}) } else { as_written }
        });
        // Within `own`, so that its `unevaluatedProperties` sees the properties of the choice.
        if let Value::Array(parts) = own.entry("allOf").or_insert(json!([])) {
            parts.push(self.switch(&others, undecided, &mut refer));
        }
        // A subtype takes the place of `own`. To check both would double the work at each level of a nested task.
        self.switch(&subtypes, own.into(), &mut refer)
    }

    /// A schema that stands for the case that the object names, or else for `otherwise`.
    fn switch(&self, cases: &[(&String, &Node)], otherwise: Value, refer: &mut impl FnMut(&Node) -> Value) -> Value {
        if cases.is_empty() {
            return otherwise;
        }
        let holds =
            |values| json!({"type": "object", "required": [&self.property], "properties": {&self.property: values}});
        let each = cases.iter().map(|(name, choice)| json!({"if": holds(one_of([*name])), "then": refer(choice)}));
        let any = holds(one_of(cases.iter().map(|(name, _)| *name)));
        json!({"if": any, "then": {"allOf": each.collect::<Value>()}, "else": otherwise})
    }
}

impl Alternatives {
    /// Also adds the values that name each branch to `choices`, where the mapping has not taken them.
    fn of(node: &Node, property: &str, choices: &mut Choices, families: &mut Families) -> Option<Self> {
        node.member("discriminator")?;
        let (keyword, list) = alternatives_in(node)?;
        let branches: Vec<_> = list.items().collect();
        let (mut by_content, mut all_named) = (Choices::new(), true);
        for branch in &branches {
            let original = families.original(branch);
            // An alias has the name that it refers to, which may be an alias too.
            let lineage = families.lineage(branch);
            let aliased = lineage.windows(2).take_while(|pair| pair[0].is_alias()).map(|pair| pair[1].name());
            for name in stated_name(&original).into_iter().chain(aliased) {
                choices.entry(name).or_insert_with(|| Some(original.clone()));
            }
            let nested = declared_choices(&original, families).filter(|(nested, _)| nested == property);
            let nested = nested.into_iter().flat_map(|(_, choices)| choices.into_keys());
            let values: HashSet<_> = allowed_values(&original, property, families).into_iter().chain(nested).collect();
            let named = !values.is_empty() || choices.values().flatten().any(|choice| *choice == original);
            all_named &= named && alternatives_in(&original).is_none();
            for value in values {
                by_content.entry(value).and_modify(|shared| *shared = None).or_insert_with(|| Some(original.clone()));
            }
        }
        for (value, choice) in by_content {
            choices.entry(value).or_insert(choice);
        }
        Some(Self { keyword, branches, all_named })
    }
}

/// The discriminator's property, and the choices that its mapping and the names of the schema's subtypes give.
fn declared_choices(node: &Node, families: &mut Families) -> Option<(String, Choices)> {
    // Swagger 2.0 gives the property's name alone.
    let property_in = |schema: &Node| {
        let declared = &schema.value()["discriminator"];
        declared.as_str().or(declared["propertyName"].as_str()).map(str::to_owned)
    };
    let lineage = families.lineage(node);
    let (owner, property) = lineage.iter().find_map(|schema| Some((schema, property_in(schema)?)))?;
    let mut choices = Choices::new();
    for (name, reference) in owner.at("/discriminator/mapping").into_iter().flat_map(|mapping| mapping.members()) {
        // Publishers map values to schemas that they have left out of the file.
        let target = reference.value().as_str().and_then(|reference| families.files.resolve(owner, reference).ok());
        let target = target.map(|target| families.original(&target));
        // An inherited mapping also lists this schema's siblings.
        if owner == node || target.as_ref().is_some_and(|target| families.lineage(target).contains(node)) {
            choices.insert(name, target.filter(|target| target != node));
        }
    }
    // What builds on a set of alternatives adds to it, and is not one of them.
    if alternatives_in(node).is_none() {
        for (name, subtype) in families.subtypes(node) {
            choices.entry(stated_name(&subtype).unwrap_or(name)).or_insert(Some(subtype));
        }
    }
    Some((property, choices))
}

fn alternatives_in(node: &Node) -> Option<(&'static str, Node)> {
    ["oneOf", "anyOf"].into_iter().find_map(|keyword| Some((keyword, node.keyword(keyword)?)))
}

/// Swagger 2.0 has no mapping, so its tools let a subtype state its own value.
fn stated_name(node: &Node) -> Option<String> {
    let stated = |keyword| node.value()[keyword].as_str().map(str::to_owned);
    stated("x-discriminator-value").or_else(|| stated("x-ms-discriminator-value"))
}

/// The values to which a schema limits a property. Many files have these in place of a mapping.
fn allowed_values(node: &Node, property: &str, families: &mut Families) -> Vec<String> {
    let lineage = families.lineage(node);
    let declarations = lineage.iter().filter_map(|schema| schema.keyword("properties")?.member(property));
    let mut limits = declarations.flat_map(|declaration| families.lineage(&declaration).to_vec());
    let values = limits.find_map(|limit| match limit.value().get("const") {
        Some(only) => Some(vec![only.clone()]),
        None => limit.value()["enum"].as_array().cloned(),
    });
    values.into_iter().flatten().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}

/// A mapping's keys are text, also where the property is a number or true or false.
fn one_of<'a>(names: impl IntoIterator<Item = &'a String>) -> Value {
    let spellings = names.into_iter().flat_map(|name| {
        let plain = name.parse().ok().filter(|value: &Value| value.is_number() || value.is_boolean());
        [name.as_str().into()].into_iter().chain(plain)
    });
    json!({"enum": spellings.collect::<Vec<Value>>()})
}
