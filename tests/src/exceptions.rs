//! Generated modules that throw, run with each target's own unwinder and C++ runtime.

use std::cell::RefCell;
use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use farrier::{Error, Object, Target};
use farrier_ir::{Interpreter, Stop, parse};

use crate::execute::{execute, with_personality};
use crate::generate::exceptions::{CATCH, THROW, TYPES};
use crate::generate::{Feature, Profile, generate};
use crate::{Case, Variants};

/// Gives an interpreter what `exceptions.cpp` gives compiled code.
pub(crate) fn bind(interpreter: &mut Interpreter<'_>) {
    let types = TYPES.map(|name| interpreter.address(name));
    let numbers = Rc::new(RefCell::new(Vec::new()));
    let thrown = Rc::clone(&numbers);
    interpreter.bind(THROW, move |_, args| {
        let Some(&Some(ty)) = types.get(args[0] as usize) else { return Ok(Vec::new()) };
        thrown.borrow_mut().push(args[1]);
        Err(Stop::Exception { exception: thrown.borrow().len() as u64, ty })
    });
    interpreter.bind(CATCH, move |_, args| {
        let number = numbers.borrow().get((args[0] as usize).wrapping_sub(1)).copied();
        number.map(|number| vec![number]).ok_or_else(|| Stop::Misuse("no exception".into()))
    });
}

/// The case's module, with all of it local but a function that gives 0 if its calls come out right.
fn self_checking(case: &Case, name: &str) -> String {
    let mut text = case.module.to_string().replace("\nexport ", "\nlocal ");
    _ = writeln!(text, "function @{name}() -> i32 {{\n%wrong0 = constant.i32 0");
    let outcomes = case.interpret().expect("a generated case is defined");
    for (at, (call, outcome)) in case.calls.iter().zip(&outcomes).enumerate() {
        let described = case.describe(call, outcome);
        let (call, expected) = described.split_once(" == ").expect("each gives a word");
        _ = writeln!(
            text,
            "%found{at} = call @{call}\n%differs{at} = icmp ne %found{at}, {expected}"
        );
        _ = writeln!(text, "%wrong{} = or %wrong{at}, %differs{at}", at + 1);
    }
    text + &format!("ret %wrong{}\n}}\n", outcomes.len())
}

/// Links the cases of these seeds into one program and runs it. Says which went wrong, if any did.
pub fn check_exceptions(
    target: &Target,
    profile: Profile,
    variants: &Variants,
    seeds: Range<u64>,
) -> Result<Option<String>, Error> {
    let profile = profile.with(Feature::Exceptions).without(Feature::Traps);
    let (mut objects, mut described, mut checks) = (Vec::new(), Vec::new(), String::new());
    for seed in seeds {
        let case = generate(seed, profile, target.pointer());
        for variant in variants.of(target, seed)? {
            let (name, about) =
                (format!("check{}", objects.len()), format!("seed {seed} {variant}"));
            let module =
                parse(&with_personality(&self_checking(&case, &name), target), target.pointer())
                    .unwrap_or_else(|error| panic!("{about}: {error}"));
            match variant.compiler.compile(&module).and_then(|code| Object::new(&code)) {
                Ok(object) => objects.push(object.to_bytes()),
                Err(error) => return Ok(Some(format!("{about}: {error}"))),
            }
            _ = write!(checks, "CHECK({name}) ");
            described.push(about);
        }
    }
    let harness = format!("#define CHECKS {checks}\n{}", include_str!("exceptions.cpp"));
    let objects = Vec::from_iter(objects.iter().map(Vec::as_slice));
    let output = execute(target, &objects, &[("main.cpp", &harness)], &[])?;
    let passed = output.stdout.len();
    Ok(described.get(passed).map(|about| format!("{about}: {}", output.status)))
}
