//! Signatures that are named while bodies are built.

use farrier_ir::{Convention, Declarations, Signature, Type};

fn taking(count: usize) -> Signature {
    Signature::new(Convention::C, vec![Type::I32; count], [Type::I32])
}

#[test]
fn threads_agree_on_one_name_for_each_signature() {
    let mut declarations = Declarations::new(Type::I64);
    let early = declarations.add_signature(taking(7));
    let intern_all =
        || Vec::from_iter((0..100).map(|it| declarations.intern_signature(taking(it))));
    let (ids, others) = std::thread::scope(|scope| {
        let other = scope.spawn(intern_all);
        (intern_all(), other.join().unwrap())
    });
    assert_eq!((&ids, ids[7], declarations.signatures().len()), (&others, early, 100));
    let copy = declarations.clone();
    for (count, &id) in ids.iter().enumerate() {
        assert_eq!(
            (declarations.signature(id), copy.signature(id)),
            (&taking(count), &taking(count))
        );
    }
    assert_eq!(declarations.add_signature(taking(50)), ids[50]);
    assert!(!ids.contains(&declarations.add_signature(taking(100))));
}
