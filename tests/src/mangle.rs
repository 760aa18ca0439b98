//! Damages the project's own IR texts, mostly in ways that still parse.

use std::path::Path;
use std::sync::LazyLock;

use farrier_ir::{Opcode, Shape, Type};
use fastrand::Rng;
use regex_lite::Regex;

const FOLDERS: [&str; 5] =
    ["tests/files", "passes/tests", "ir/tests", "driver/examples", "driver/tests"];

const NUMBERS: [&str; 16] = [
    "0",
    "1",
    "2",
    "3",
    "8",
    "16",
    "255",
    "4096",
    "65536",
    "-1",
    "1073741800",
    "2147483647",
    "-2147483648",
    "4294967295",
    "0x8000000000000000",
    "nan",
];

/// Words of which any may stand for another.
const FAMILIES: [&[&str]; 5] = [
    &["import", "export", "local", "hidden", "weak"],
    &["volatile", "atomic", "readonly", "confined"],
    &["function", "fast function", "weak function", "local fast function"],
    &["data", "readonly data", "thread_local data", "weak data"],
    &["call", "tail_call"],
];

const ODD: [&str; 12] =
    ["", "é", "\"", "\\", "}", "(", "\0", "\n", "@", "...", " cold", ", trap 1"];

/// Each `.fir` file without its comments, in words and the characters between them.
static TEXTS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let (mut paths, mut texts) = (Vec::from(FOLDERS.map(|folder| root.join(folder))), Vec::new());
    let token = Regex::new(r";.*|[%@$]?\w+|(?s:.)").expect("a valid pattern");
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        if path.extension().is_some_and(|extension| extension == "fir") {
            let text = std::fs::read_to_string(path).expect("a file of the project");
            let tokens = token.find_iter(&text).map(|token| token.as_str().to_owned());
            texts.push(tokens.filter(|token| !token.starts_with(';')).collect());
        }
    }
    texts.sort();
    texts
});

/// One of the texts, with a few changes.
pub(crate) fn mangled_text(random: &mut Rng) -> String {
    let mut tokens = TEXTS[random.usize(..TEXTS.len())].clone();
    for _ in 0..random.u8(1..3) {
        let words = (0..tokens.len()).filter(|&at| tokens[at].contains(char::is_alphanumeric));
        let Some(at) = random.choice(words.collect::<Vec<_>>()) else { break };
        let (old, new) = (tokens[at].clone(), replacement(&tokens, at, random));
        // A type seldom changes in one place alone and leaves the text valid.
        let end = if random.u8(..3) == 0 { tokens.len() } else { at + 1 };
        let start = if end > at + 1 { 0 } else { at };
        tokens[start..end]
            .iter_mut()
            .filter(|token| **token == old)
            .for_each(|token| token.clone_from(&new));
    }
    let text = tokens.concat();
    let mut lines: Vec<_> = text.lines().collect();
    let [first, second] = [(); 2].map(|()| random.usize(..lines.len()));
    match random.u8(..12) {
        0 => _ = lines.remove(first),
        1 => lines.insert(first, lines[second]),
        2 => lines.swap(first, first.saturating_sub(1)),
        _ => {}
    }
    lines.join("\n")
}

fn replacement(tokens: &[String], at: usize, random: &mut Rng) -> String {
    let word = &tokens[at];
    let mut kinds: Vec<Vec<String>> = vec![
        Type::ALL.iter().map(Type::to_string).chain(["ptr".into()]).collect(),
        Shape::ALL.iter().map(Shape::to_string).collect(),
        Opcode::ALL.iter().map(Opcode::to_string).collect(),
    ];
    kinds.extend(FAMILIES.map(|family| family.iter().map(|&word| word.into()).collect()));
    kinds.retain(|kind| kind.contains(word));
    let near = tokens[at.saturating_sub(80)..tokens.len().min(at + 80)].iter();
    let mark = |token: &str| token.chars().next().filter(|first| !first.is_alphabetic());
    let choices = match random.choice(kinds) {
        _ if random.u8(..16) == 0 => ODD.map(|odd| format!("{word}{odd}")).into(),
        Some(kind) => kind,
        None if word.starts_with(char::is_numeric) || word.starts_with('%') && random.bool() => {
            NUMBERS.map(Into::into).into()
        }
        None => near.filter(|token| mark(token) == mark(word)).cloned().collect(),
    };
    random.choice(choices).unwrap_or_default()
}
