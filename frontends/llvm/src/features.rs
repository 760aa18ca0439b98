//! The features of the CPU that a module's functions may use.

use crate::model::Model;
use crate::model::attributes::Set;
use crate::model::globals::GlobalKind;

/// A function's features, each with its sign.
pub(crate) fn features_of(attributes: &Set) -> impl Iterator<Item = &str> {
    attributes.string("target-features").unwrap_or_default().split(',')
}

/// The distinct attributes of the functions that have bodies, each with the first that has them.
pub(crate) fn defined_attributes(model: &Model) -> impl Iterator<Item = (usize, &Set)> {
    let mut seen = rustc_hash::FxHashSet::default();
    let sets = model.globals.iter().enumerate().filter_map(|(index, global)| match global.kind {
        GlobalKind::Function { attributes, body: Some(_) } => {
            Some((index, model.attributes.of_function(attributes)))
        }
        _ => None,
    });
    sets.filter(move |&(_, set)| seen.insert(std::ptr::from_ref(set)))
}

/// The features that every function may use, by farrier's names where they differ.
pub(crate) fn shared_features(model: &Model) -> Vec<String> {
    let enabled = |(_, set)| {
        let names = features_of(set).filter_map(|feature| feature.strip_prefix('+'));
        std::collections::BTreeSet::from_iter(names)
    };
    let shared = defined_attributes(model).map(enabled).reduce(|a, b| &a & &b);
    let renamed = |name| match name {
        "bmi" => "bmi1",
        "hwdiv-arm" => "idiv",
        _ => name,
    };
    shared.into_iter().flatten().map(|name| renamed(name).to_owned()).collect()
}
