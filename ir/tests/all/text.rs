//! The text form: round trips, and errors.

use farrier_ir::{Literal, Type, parse};
use pretty_assertions::assert_eq;

pub(crate) const TOUR: &str = include_str!("tour.fir");

fn reprint(text: &str, pointer: Type) -> String {
    parse(text, pointer).unwrap_or_else(|error| panic!("{error}\n{text}")).to_string()
}

#[test]
fn printing_is_a_fixed_point() {
    for pointer in [Type::I32, Type::I64] {
        let printed = reprint(TOUR, pointer);
        assert_eq!(reprint(&printed, pointer), printed);
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let odd = format!("\u{feff}{}", TOUR.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
    assert_eq!(reprint(&odd, Type::I64), reprint(TOUR, Type::I64));
}

#[test]
fn constants_keep_every_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    for &ty in &Type::ALL[1..] {
        for _ in 0..2000 {
            let bits = (random.i128(..) >> random.u32(..128) << random.u32(..64)) as u128;
            let literal = Literal { ty, bits: bits & ty.mask() };
            assert_eq!(Literal::parse_list(&literal.to_string(), [ty]), Ok(vec![literal]));
        }
    }
}
