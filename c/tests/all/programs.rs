//! The examples, and the C programs beside this file.

use std::collections::BTreeSet;
use std::fs;

use crate::installed::{Shell, in_package};

/// Checks what an example has printed, and links the object that it has written.
#[track_caller]
fn squares(shell: &Shell, printed: &str) {
    assert_eq!(printed, "144\n");
    shell.write("user.c", "long long square(long long); int main() { return square(-9) != 81; }");
    shell.run("cc user.c square.o -o user; ./user");
}

#[test]
fn the_c_example_is_clean_under_the_sanitisers() {
    assert!(include_str!("../../examples/square.c").lines().count() < 60);
    let Some(shell) = Shell::with(&[]) else { return };
    squares(&shell, &shell.sanitised(r#""$C/examples/square.c""#));
}

#[test]
fn the_c_example_links_statically() {
    let Some(shell) = Shell::with(&[]) else { return };
    let line = r#"cc -static -s "$C/examples/square.c" $(pkg-config --static --cflags --libs farrier)
        env -i ./a.out"#;
    squares(&shell, &shell.run(line));
}

#[test]
fn the_python_example_works() {
    let Some(shell) = Shell::with(&["python3"]) else { return };
    squares(&shell, &shell.run(r#"python3 "$C/examples/square.py""#));
}

#[test]
fn the_library_exports_what_its_headers_declare() {
    let Some(shell) = Shell::with(&["c++", "nm"]) else { return };
    shell.run(r#"c++ -fsyntax-only -Wall -Wextra -pedantic -Werror "$PREFIX/include/farrier.h""#);
    let exported = shell.run(r#"nm -D --defined-only -j "$PREFIX/lib/libfarrier.so""#);
    let declared = shell.run(r#"grep -ohP '\bfarrier_\w+(?=\()' "$PREFIX"/include/*.h"#);
    let [exported, declared] = [&exported, &declared].map(|it| BTreeSet::from_iter(it.lines()));
    assert_eq!(declared.difference(&exported).next(), None);
    let is_the_runtime = |name: &&&str| name.starts_with("farrier_was") || name.contains("_host_");
    assert_eq!(exported.difference(&declared).find(|name| !is_the_runtime(name)), None);
}

#[test]
fn the_builder_builds_what_the_text_form_can_say() {
    let Some(shell) = Shell::with(&[]) else { return };
    let printed = shell.sanitised(r#""$C/tests/all/builder.c""#);
    let path = in_package("tests/all/builder.fir");
    if std::env::var_os("FARRIER_BLESS").is_some() {
        fs::write(&path, &printed).unwrap();
    }
    assert_eq!(printed, fs::read_to_string(path).unwrap(), "FARRIER_BLESS=1 rewrites builder.fir");
}

#[test]
fn each_input_becomes_code() {
    let Some(shell) = Shell::with(&["llvm-as-22"]) else { return };
    shell.write("half.ll", "define i32 @half(i32 %x) {\n%y = sdiv i32 %x, 2\nret i32 %y\n}");
    shell.run("llvm-as-22 half.ll");
    shell
        .run(r#"sed '1i target triple = "arm64-apple-macosx11"' half.ll | llvm-as-22 -o apple.bc"#);
    shell.sanitised(r#""$C/tests/all/inputs.c""#);
    let embedder = r#"cc "$C/../driver/examples/embed/main.c" greeter.o \
        $(pkg-config --cflags --libs farrier) && ./a.out"#;
    assert!(shell.run(embedder).starts_with("Hello from WebAssembly\n"));
}

#[test]
fn mistakes_give_errors() {
    let Some(shell) = Shell::with(&[]) else { return };
    shell.sanitised(r#""$C/tests/all/mistakes.c""#);
}

#[test]
fn a_panic_becomes_an_error() {
    let failure = farrier_c::catch::<()>(|| std::panic::resume_unwind(Box::new("lost a shoe")));
    let failure = format!("{failure:?}");
    assert!(failure.contains("Internal") && failure.contains("lost a shoe"), "{failure}");
}
