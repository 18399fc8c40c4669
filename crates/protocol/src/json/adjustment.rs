//! Says where the master's form of a value differs from ours, and which setting would allow for that.

use serde_json::Value;

use super::compare::{EACH_ELEMENT, Sameness};
use super::equality::same;
use crate::{Compare, Difference, Pointer};

const MAX_ADJUSTMENTS: usize = 100;

impl Sameness<'_> {
    /// Adds the innermost places at which two values that say the same are written differently.
    pub fn adjustments(&self, path: &Pointer, ours: &Value, theirs: &Value, found: &mut Vec<Difference>) {
        if found.len() >= MAX_ADJUSTMENTS || same(ours, theirs) {
            return;
        }
        match (ours, theirs) {
            (Value::Object(our_members), Value::Object(their_members)) => {
                let added = their_members.keys().filter(|key| !our_members.contains_key(*key));
                for key in our_members.keys().chain(added) {
                    self.member(key).adjustments(&path.child(key), &ours[key], &theirs[key], found);
                }
            }
            (Value::Array(ours), Value::Array(theirs)) if self.in_one_order(ours, theirs) => {
                for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                    self.element().adjustments(&path.child(&index.to_string()), ours, theirs, found);
                }
            }
            _ => found.push(Difference::abridged(path.clone(), ours, theirs)),
        }
    }

    fn in_one_order(&self, ours: &[Value], theirs: &[Value]) -> bool {
        let each = self.element();
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| each.same(Some(ours), Some(theirs)))
    }
}

impl Difference {
    /// The line under `compare` with which this difference would have been none.
    pub(crate) fn fitting_setting(&self, status: &Pointer, theirs: &Value) -> String {
        let mut place = theirs;
        let path = Pointer::new(self.path.keys().iter().map(|key| {
            let is_element = place.is_array();
            place = if is_element { &place[key.parse().unwrap_or(usize::MAX)] } else { &place[key] };
            if is_element { EACH_ELEMENT } else { key }
        }));
        let quoted = |path: &Pointer| Value::from(path.to_string());
        let fits = |compare: Compare| compare.same(&path, Some(&self.ours), Some(&self.theirs));
        if path == *status && self.ours.is_string() && self.theirs.is_string() {
            return format!("advances = {{ {} = [{}] }}", self.ours, self.theirs);
        }
        if fits(Compare { unordered: vec![path.clone()], ..Compare::default() }) {
            return format!("unordered = [{}]", quoted(&path));
        }
        let fields = self.theirs[0].as_object().into_iter().flat_map(|element| element.keys());
        let added = fields.filter(|key| self.ours[0].get(key).is_none()).map(|key| path.child(EACH_ELEMENT).child(key));
        let added: Vec<_> = added.take(MAX_ADJUSTMENTS).collect();
        if fits(Compare { master_owned: added.clone(), ..Compare::default() }) {
            return format!("master_owned = {}", added.iter().map(quoted).collect::<Value>());
        }
        if self.ours[0].get("id").and(self.theirs[0].get("id")).is_some() {
            return format!("keyed = {{ {} = \"/id\" }}", quoted(&path));
        }
        format!("master_owned = [{}]", quoted(&path))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_difference_has_its_setting() {
        for (path, ours, theirs, setting) in [
            ("/status", json!("NEW"), json!("SEEN"), r#"advances = { "NEW" = ["SEEN"] }"#),
            ("/tags", json!(["b", "a"]), json!(["a", "b"]), r#"unordered = ["/tags"]"#),
            ("/lines", json!([{"id": 1}]), json!([{"id": 1, "price": 5}]), r#"master_owned = ["/lines/*/price"]"#),
            ("/lines", json!([{"id": 1}]), json!([{"id": 1}, {"id": 2}]), r#"keyed = { "/lines" = "/id" }"#),
            ("/lines/3/price", json!(4), json!(5), r#"master_owned = ["/lines/*/price"]"#),
            ("/floors/1", json!(4), json!(5), r#"master_owned = ["/floors/1"]"#),
            ("/crew", json!("a"), json!("A"), r#"master_owned = ["/crew"]"#),
        ] {
            let difference = Difference::abridged(path.parse().unwrap(), &ours, &theirs);
            assert_eq!(
                difference.fitting_setting(&Pointer::new(["status"]), &json!({"lines": [], "floors": {}})),
                setting
            );
        }
    }
}
