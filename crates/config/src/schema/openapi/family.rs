//! Which schemas build on which, through `allOf` and `$ref`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::files::{Files, Node};

/// A reference that leads nowhere makes no relative. It is reported only if the translation has to follow it.
pub(super) struct Families {
    pub files: Files,
    lineages: HashMap<Node, Rc<[Node]>>,
    /// Made when the first discriminator needs it.
    subtypes: Option<HashMap<Node, Vec<(String, Node)>>>,
}

impl Families {
    pub fn new(files: Files) -> Self {
        Self { files, lineages: HashMap::new(), subtypes: None }
    }

    /// The schema itself and all that it builds on, nearest first.
    pub fn lineage(&mut self, node: &Node) -> Rc<[Node]> {
        if let Some(known) = self.lineages.get(node) {
            return known.clone();
        }
        let (mut lineage, mut seen, mut next) = (vec![node.clone()], HashSet::from([node.clone()]), 0);
        while let Some(child) = lineage.get(next).cloned() {
            let parts = child.keyword("allOf").into_iter().flat_map(|all| all.items());
            lineage.extend(self.target(&child).into_iter().chain(parts).filter(|parent| seen.insert(parent.clone())));
            next += 1;
        }
        self.lineages.entry(node.clone()).or_insert(lineage.into()).clone()
    }

    /// The schema for which `node` stands, past any aliases.
    pub fn original(&mut self, node: &Node) -> Node {
        self.lineage(node).iter().find(|it| !it.is_alias()).unwrap_or(node).clone()
    }

    /// The schemas that the main file lists by name and that build on `node`, with those names.
    pub fn subtypes(&mut self, node: &Node) -> Vec<(String, Node)> {
        let all = self.subtypes.take().unwrap_or_else(|| self.find_subtypes());
        self.subtypes.insert(all).get(node).cloned().unwrap_or_default()
    }

    fn find_subtypes(&mut self) -> HashMap<Node, Vec<(String, Node)>> {
        let mut subtypes: HashMap<_, Vec<_>> = HashMap::new();
        let root = self.files.root().clone();
        for (name, listed) in root.schema_lists().flat_map(|list| list.members()) {
            let subtype = self.original(&listed);
            for parent in self.lineage(&subtype).iter().skip(1) {
                subtypes.entry(parent.clone()).or_default().push((name.clone(), subtype.clone()));
            }
        }
        subtypes
    }

    fn target(&mut self, node: &Node) -> Option<Node> {
        self.files.resolve(node, node.value()["$ref"].as_str()?).ok()
    }
}
