//! Checks of a listing, line by line.

use regex_lite::Regex;

/// Text to find in a line. Any run of blanks matches any other, and `{{…}}` is a regular expression.
#[derive(Debug)]
pub(super) struct Pattern(Regex);

impl Pattern {
    pub(super) fn new(text: &str) -> Result<Self, String> {
        let literal = |text: &str| {
            let words = text.split([' ', '\t']).map(regex_lite::escape);
            words.collect::<Vec<_>>().join(r"\s+").replace(r"\s+\s+", r"\s+")
        };
        let (mut source, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("{{") {
            let (expression, after) = after.split_once("}}").ok_or("`{{` needs a `}}`")?;
            source += &format!("{}(?:{expression})", literal(before));
            rest = after;
        }
        Regex::new(&(source + &literal(rest))).map(Self).map_err(|error| error.to_string())
    }

    fn matches(&self, line: &str) -> bool {
        self.0.is_match(line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// Some later line matches.
    Later,
    /// The next line matches.
    Next,
    /// No line matches, from the previous match up to the following one.
    Not,
    /// This many lines of the whole listing match.
    Count(usize),
}

#[derive(Debug)]
pub(super) struct Check {
    /// Its line in the test.
    pub(super) line: usize,
    pub(super) rule: Rule,
    pub(super) pattern: Pattern,
}

/// The error is the line of the check that failed, and why.
pub(super) fn apply(checks: &[Check], listing: &[String]) -> Result<(), (usize, String)> {
    let (mut next, mut forbidden) = (0, Vec::new());
    let forbid = |checks: &mut Vec<&Check>, lines: &[String]| {
        checks.drain(..).try_for_each(|check| {
            match lines.iter().find(|line| check.pattern.matches(line)) {
                Some(found) => Err((check.line, format!("found `{found}`"))),
                None => Ok(()),
            }
        })
    };
    for check in checks {
        let fail = |cause: String| Err((check.line, cause));
        match (check.rule, listing[next..].iter().position(|line| check.pattern.matches(line))) {
            (Rule::Not, _) => forbidden.push(check),
            (Rule::Count(expected), _) => {
                let found = listing.iter().filter(|line| check.pattern.matches(line)).count();
                if found != expected {
                    return fail(format!("{found} lines match, not {expected}"));
                }
            }
            (Rule::Later, Some(skipped)) | (Rule::Next, Some(skipped @ 0)) => {
                forbid(&mut forbidden, &listing[next..next + skipped])?;
                next += skipped + 1;
            }
            (Rule::Later, _) => return fail("no later line matches".into()),
            (Rule::Next, _) => return fail("the next line does not match".into()),
        }
    }
    forbid(&mut forbidden, &listing[next..])
}

#[cfg(test)]
mod tests {
    use super::{Check, Pattern, Rule::*, apply};

    #[test]
    fn each_rule_can_pass_and_fail() {
        let listing = ["mov  eax,edi", "add\teax,[rsi]", "ret"].map(String::from);
        for (checks, failing) in [
            (
                &[(Later, "add eax,[{{r..}}]"), (Next, "ret"), (Not, "mov"), (Count(2), "eax")][..],
                None,
            ),
            (&[(Later, "ret"), (Later, "mov")], Some(1)),
            (&[(Later, "mov"), (Next, "ret")], Some(1)),
            (&[(Not, "add"), (Later, "ret")], Some(0)),
            (&[(Later, "mov"), (Not, "ret")], Some(1)),
            (&[(Count(2), "")], Some(0)),
        ] {
            let check =
                |(line, &(rule, text))| Check { line, rule, pattern: Pattern::new(text).unwrap() };
            let checks: Vec<_> = checks.iter().enumerate().map(check).collect();
            assert_eq!(apply(&checks, &listing).err().map(|error| error.0), failing);
        }
    }
}
