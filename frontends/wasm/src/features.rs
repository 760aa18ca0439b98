//! The proposals that a module may use, and the name of one that it uses and may not.

use wasmparser::{Parser, ValidPayload, Validator, WasmFeatures};

use crate::error::Error;

/// What a module may use.
pub(crate) const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::WIDE_ARITHMETIC);

/// Adds the name of the missing feature to a refusal, if that is the reason for it.
#[cold]
pub(crate) fn explain(error: Error, binary: &[u8]) -> Error {
    let missing = missing_feature(binary, error.function);
    let Some((name, _)) = missing.and_then(|set| set.iter_names().next()) else { return error };
    let name = name.to_lowercase().replace('_', "-");
    Error { cause: format!("the feature {name} is not supported ({})", error.cause), ..error }
}

/// The validator does not always tell: without its proposal, an encoding may just look malformed.
/// Then it is the feature whose absence alone is noticed first.
fn missing_feature(binary: &[u8], function: Option<u32>) -> Option<WasmFeatures> {
    let refusal = |features| validate(binary, function, features).err();
    refusal(FEATURES)?.missing_wasm_feature().or_else(|| {
        let all = WasmFeatures::all();
        if refusal(all).is_some() {
            return None;
        }
        let noticed = |feature| Some((refusal(all - feature)?.offset(), feature));
        let first = (all - FEATURES).iter().filter_map(noticed).min_by_key(|&(offset, _)| offset);
        first.map(|(_, feature)| feature)
    })
}

/// Validates the sections, and of the bodies only that of `function`.
fn validate(
    binary: &[u8],
    function: Option<u32>,
    features: WasmFeatures,
) -> wasmparser::Result<()> {
    let (mut validator, mut parser) = (Validator::new_with_features(features), Parser::new(0));
    parser.set_features(features);
    for payload in parser.parse_all(binary) {
        if let ValidPayload::Func(unchecked, body) = validator.payload(&payload?)?
            && Some(unchecked.index) == function
        {
            return unchecked.into_validator(Default::default()).validate(&body);
        }
    }
    Ok(())
}
