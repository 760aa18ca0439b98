//! Groups of attributes, and the lists that are made of them.

use rustc_hash::FxHashMap;

use super::Bitcode;
use super::fields::{Fields, text_of};
use super::stream::{FieldBuffer, Header};
use crate::error::{Error, OrMalformed, Result};
use crate::model::attributes::{Attributes, Set, Words};

impl Bitcode<'_> {
    pub(super) fn read_attributes(&self, groups: Header, lists: Header) -> Result<Attributes> {
        let (mut attributes, fields) = (Attributes::default(), &mut FieldBuffer::default());
        let mut slots = FxHashMap::default();
        self.reader(groups).for_each_record(fields, |_, mut fields, _| {
            let (group, slot, mut set) = (fields.next()?, fields.number()?, Set::default());
            while !fields.is_empty() {
                self.read_attribute(&mut fields, &mut set)?;
            }
            slots.insert(group, (slot, attributes.sets.len() as u32));
            attributes.sets.push(set);
            Ok(())
        })?;
        self.reader(lists).for_each_record(fields, |_, groups, _| {
            let list = groups.0.iter().map(|group| slots.get(group).copied());
            let list = list.collect::<Option<_>>().or_malformed("no such group of attributes")?;
            attributes.add_list(list);
            Ok(())
        })?;
        Ok(attributes)
    }

    fn read_attribute(&self, fields: &mut Fields<'_>, set: &mut Set) -> Result<()> {
        let form = fields.next()?;
        if let 3 | 4 = form {
            let key = string(fields)?;
            set.strings.push((key, if form == 4 { string(fields)? } else { String::new() }));
            return Ok(());
        }
        let word = Words::from_code(fields.next()?)?;
        set.add(word);
        match form {
            0 | 5 => {}
            1 => set.add_number(word, fields.next()?),
            6 if word.is_typed() => set.pointee = self.types.next(fields)?,
            6 => _ = fields.next()?,
            7 | 8 => {
                let count = if form == 8 { fields.next()? } else { 1 };
                let bits = fields.next()?;
                (0..count).try_for_each(|_| match fields.is_empty() {
                    true => Err(Error::malformed("a range is missing")),
                    false => fields.skip_range(bits),
                })?;
            }
            _ => return Err(Error::malformed("an attribute has no known form")),
        }
        Ok(())
    }
}

fn string(fields: &mut Fields<'_>) -> Result<String> {
    let length =
        fields.0.iter().position(|&field| field == 0).or_malformed("a string has no end")?;
    Ok(text_of(&fields.take(length as u64 + 1)?[..length]))
}
