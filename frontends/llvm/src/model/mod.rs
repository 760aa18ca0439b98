//! A module as LLVM states it. Both readers fill this, and only the translator gives it meaning.

pub(crate) mod attributes;
pub(crate) mod body;
pub(crate) mod body_debug;
pub(crate) mod globals;
pub(crate) mod metadata;
pub(crate) mod node_kinds;
pub(crate) mod operations;
pub(crate) mod types;
pub(crate) mod values;

use attributes::Attributes;
use globals::Global;
use metadata::Metadata;
use types::Types;
use values::Values;

/// An enum whose variants have a number in bitcode and a word in text.
macro_rules! coded {
    ($(#[$meta:meta])* $name:ident { $($variant:ident $code:literal $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($variant = $code,)*
        }

        impl $name {
            #[inline]
            pub(crate) fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(crate) fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $word,)*
                })
            }
        }
    };
}
pub(crate) use coded;

/// Everything but the bodies of functions.
#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(crate) triple: String,
    pub(crate) data_layout: String,
    pub(crate) assembly: Vec<u8>,
    pub(crate) types: Types,
    pub(crate) attributes: Attributes,
    pub(crate) globals: Vec<Global>,
    /// The globals' addresses, and the constants that are not one body's own.
    pub(crate) values: Values,
    pub(crate) flags: Vec<(String, Flag)>,
    pub(crate) metadata: Metadata,
    /// Whether a function is `local_unnamed_addr`, which only LLVM's optimiser says.
    pub(crate) is_optimised: bool,
}

/// The value of a module flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    Number(u64),
    Text(String),
    Other,
}

/// The path of a source file.
pub(crate) fn source_path(folder: &[u8], name: &[u8]) -> String {
    let is_whole = folder.is_empty() || name.starts_with(b"/");
    let parts: &[&[u8]] = if is_whole { &[name] } else { &[folder, b"/", name] };
    String::from_utf8_lossy(&parts.concat()).into_owned()
}
