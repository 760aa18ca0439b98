//! Shrinks a failing module while it still fails: first its code, and then its other fields.

use std::ops::Range;

use wasmparser::Operator;

use super::code::{Code, Step, exchange};
use crate::Fallible;

/// The instructions with which wasm-smith makes a NaN canonical. They go only with their operation.
const CANONICAL_NAN_STEPS: usize = 6;

/// A change to one body.
enum Edit {
    /// Puts constants for what a run of instructions leaves on the stack, unless its operands will do.
    Cut(Range<usize>),
    Remove([usize; 2]),
}

/// The text of a small module for which `still_fails` holds, as it does for `binary`. A candidate
/// need not be valid.
pub(super) fn reduce(
    mut binary: Vec<u8>,
    mut still_fails: impl FnMut(&[u8]) -> bool,
) -> Fallible<String> {
    loop {
        let size = binary.len();
        let longest = Code::read(&binary)?.bodies.iter().map(|body| body.steps.len()).max();
        let halves = std::iter::successors(longest, |&length| (length > 16).then_some(length / 2));
        for length in halves.chain((1..=12).rev()) {
            edit_everywhere(&mut binary, &mut still_fails, |steps, start| {
                let is_tried = length <= 12 || start % (length / 2) == 0;
                is_tried.then(|| run_from(steps, start, length))?.map(Edit::Cut)
            })?;
        }
        for pair in [block_and_end, value_and_drop] {
            edit_everywhere(&mut binary, &mut still_fails, |steps, start| {
                Some(Edit::Remove([start, pair(steps, start)?]))
            })?;
        }
        let text = drop_locals(&drop_fields(print(&binary)?, &mut still_fails));
        binary = edited(&Code::read(&wat::parse_str(&text)?)?, 0, &Edit::Cut(0..0));
        if binary.len() >= size {
            return Ok(text);
        }
    }
}

/// Everything has a name in it, so that a field can be dropped without renumbering the others.
pub(super) fn print(binary: &[u8]) -> Fallible<String> {
    let mut text = String::new();
    let mut config = wasmprinter::Config::new();
    config.name_unnamed(true).print(binary, &mut wasmprinter::PrintFmtWrite(&mut text))?;
    Ok(text)
}

/// Tries the edit that `propose` gives for each instruction, from the end of each body.
fn edit_everywhere(
    binary: &mut Vec<u8>,
    still_fails: &mut impl FnMut(&[u8]) -> bool,
    propose: impl Fn(&[Step], usize) -> Option<Edit>,
) -> Fallible<()> {
    for function in 0..Code::read(binary)?.bodies.len() {
        let mut limit = usize::MAX;
        loop {
            let code = Code::read(binary)?;
            let steps = &code.bodies[function].steps;
            let found = (0..steps.len().min(limit)).rev().find_map(|start| {
                let shorter = edited(&code, function, &propose(steps, start)?);
                (shorter.len() < binary.len() && still_fails(&shorter)).then_some((start, shorter))
            });
            let Some(next) = found else { break };
            (limit, *binary) = next;
        }
    }
    Ok(())
}

fn block_and_end(steps: &[Step], start: usize) -> Option<usize> {
    let opens = matches!(steps[start].operator, Operator::Block { .. } | Operator::Loop { .. });
    (start..steps.len() - 1).find(|&end| opens && steps[end + 1].frames == steps[start].frames)
}

/// The `drop` of what an instruction without operands gives.
fn value_and_drop(steps: &[Step], start: usize) -> Option<usize> {
    let step = Some(&steps[start]).filter(|step| step.arity == (0, 1) && can_cut(steps, start))?;
    let takes_it = |later: &Step| later.stack.len() <= step.stack.len() + later.arity.0;
    let user = (start + 1..steps.len()).find(|&at| takes_it(&steps[at]))?;
    (steps[user].operator == Operator::Drop).then_some(user)
}

/// The shortest run of at least `length` that ends in the block where it starts, or all the rest.
fn run_from(steps: &[Step], start: usize, length: usize) -> Option<Range<usize>> {
    let mut ends = (start + 1..steps.len())
        .filter(|&end| steps[end].frames == steps[start].frames && can_cut(steps, end));
    let end = ends.clone().find(|&end| end >= start + length).or_else(|| ends.next_back())?;
    can_cut(steps, start).then_some(start..end)
}

fn can_cut(steps: &[Step], at: usize) -> bool {
    let makes_nan_canonical = |steps: &[Step]| {
        matches!(
            (&steps[0].operator, &steps[2].operator, &steps[3].operator, &steps[5].operator),
            (Operator::LocalTee { local_index: a }, Operator::LocalGet { local_index: b }, Operator::LocalGet { .. }, Operator::Select | Operator::V128Bitselect) if a == b
        )
    };
    let near =
        at.saturating_sub(CANONICAL_NAN_STEPS - 1)..steps.len().min(at + CANONICAL_NAN_STEPS);
    !steps[near].windows(CANONICAL_NAN_STEPS).any(makes_nan_canonical)
}

fn edited(code: &Code, function: usize, edit: &Edit) -> Vec<u8> {
    code.rewritten(|index, steps, bytes| {
        for (at, step) in steps.iter().enumerate() {
            match Some(edit).filter(|_| index == function) {
                Some(Edit::Cut(run)) if run.contains(&at) && at == run.start => {
                    let (before, after) = (&step.stack, &steps[run.end].stack);
                    let kept = before.iter().zip(after).take_while(|(old, new)| old == new).count();
                    exchange(before.len() - kept, &after[kept..], bytes);
                }
                Some(Edit::Cut(run)) if run.contains(&at) => {}
                Some(Edit::Remove(pair)) if pair.contains(&at) => {}
                _ => bytes.extend(step.bytes),
            }
        }
    })
}

/// Drops the locals that no instruction names.
fn drop_locals(text: &str) -> String {
    let declaration = regex_lite::Regex::new(r"\(local (\S+) \w+\) ?").expect("a valid pattern");
    let tidy = |function: &str| {
        let if_used = |found: &regex_lite::Captures| {
            if function.contains(&format!("{}\n", &found[1])) {
                found[0].to_owned()
            } else {
                String::new()
            }
        };
        declaration.replace_all(function, if_used).into_owned()
    };
    text.split_inclusive("\n  )").map(tidy).collect()
}

/// Tries the module without each of its fields, the last first.
fn drop_fields(mut text: String, still_fails: &mut impl FnMut(&[u8]) -> bool) -> String {
    let mut end = text.rfind("\n)").unwrap_or(0);
    while let Some(start) = text[..end].rfind("\n  (") {
        let shorter = [&text[..start], &text[end..]].concat();
        if wat::parse_str(&shorter).is_ok_and(|binary| still_fails(&binary)) {
            text = shorter;
        }
        end = start;
    }
    text
}
