//! The built-in helpers. `notes/rules.md` lists them.

mod building;
mod calls;
mod columns;
mod facts;
mod lists;
mod plans;
mod scalars;

pub(super) use plans::OPERATOR_TESTS;

use super::helpers::Vocabulary;
use crate::plan::Graph;

type G<'a> = &'a mut Graph;

pub(super) fn all() -> Vocabulary {
    let mut vocabulary = Vocabulary::default();
    vocabulary.0.reserve(200);
    for add_to in [
        lists::add_to,
        columns::add_to,
        scalars::add_to,
        calls::add_to,
        plans::add_to,
        facts::add_to,
        building::add_to,
    ] {
        add_to(&mut vocabulary);
    }
    vocabulary
}

#[cfg(test)]
mod tests {
    use super::super::scope::Scope;

    #[test]
    fn the_manual_has_every_helper_and_none_hides_a_function() {
        let manual = include_str!("../../../../notes/rules.md");
        for name in super::all().0.keys().filter(|name| name.starts_with(char::is_alphabetic)) {
            let is_listed = ["`", " "].iter().any(|end| manual.contains(&format!("`{name}{end}")));
            assert!(is_listed, "notes/rules.md lacks `{name}`");
            assert_eq!(Scope::function(name, 2), None);
        }
    }
}
