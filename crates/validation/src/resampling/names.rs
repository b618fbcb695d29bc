//! What a column's name suggests. The words are English; other names are judged by behaviour.

use crate::dataset::ColumnName;

/// Individuals with repeated measurements. New rows come from new individuals.
const INDIVIDUALS: &str = "subject subj patient person participant individual respondent customer \
    cust client user member student pupil child employee worker speaker writer player driver donor \
    animal household family account session visitor borrower applicant";
/// Things that have several rows. New rows may bring new ones, or later rows of these.
const THINGS: &str = "device machine engine unit sensor vehicle firm company store shop site \
    station school hospital clinic batch lot run trial recording specimen sample molecule entity";
/// Locations and categories, which new rows share with the old.
const ORDINARY: &str = "city town village county state province region country district borough \
    neighborhood neighbourhood suburb location place area zone zip zipcode postcode postal category type class \
    kind status brand make model department dept occupation industry sector channel language \
    currency color colour gender age year month week weekday day hour";
const TIMES: &str = "date time datetime timestamp ts epoch unix utc year yr";
/// Names of a time column that may also start again, as the day of the month does.
const STEPS: &str = "t created updated recorded day week month quarter period step tick frame \
    second seconds sec minute hour hr";
/// A date that describes a row's subject, and does not say when the row was recorded.
const ATTRIBUTES: &str = "birth birthday birthdate born dob bday built founded expiry expires";

/// What a name says about an entity, from the least informative to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EntityName {
    Ordinary,
    Uninformative,
    /// A bare noun, such as `store`.
    Thing,
    /// An identifier, such as `store_id`.
    Identifier,
    /// Such as `patient` or `customer_id`.
    Individual,
}

/// What a name says about time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TimeName {
    /// Such as `birthday` or `order_id`.
    Never,
    Uninformative,
    /// Such as `day` or `sale_year`.
    Possible,
    /// Nothing but time, such as `date` or `year`.
    Plain,
}

pub(super) fn classify_entity_name(name: &str) -> EntityName {
    let name = ColumnName::new(name);
    let Some(last) = name.words.last() else { return EntityName::Uninformative };
    let is_identifier = name.has_identifier_word();
    // "customerid" is one word. "number_of_customer" and "customer_age" name no customer.
    let noun = name.find_noun().unwrap_or("");
    let is_one_of = |list| {
        contains_word(list, noun) || noun.strip_suffix("id").is_some_and(|n| contains_word(list, n))
    };
    let stands_alone = name.words.len() == 1 || noun != last || is_identifier;
    match () {
        () if is_one_of(ORDINARY) => EntityName::Ordinary,
        () if stands_alone && is_one_of(INDIVIDUALS) => EntityName::Individual,
        () if is_identifier => EntityName::Identifier,
        () if stands_alone && is_one_of(THINGS) && !contains_word(THINGS, last) => {
            EntityName::Identifier
        }
        () if stands_alone && is_one_of(THINGS) => EntityName::Thing,
        () => EntityName::Uninformative,
    }
}

/// Whether `name` is only the noun for an individual, with no word such as `id` or `number`.
pub(super) fn is_bare_noun(name: &str) -> bool {
    matches!(&ColumnName::new(name).words[..], [noun] if contains_word(INDIVIDUALS, noun))
}

pub(super) fn classify_time_name(name: &str) -> TimeName {
    let name = ColumnName::new(name);
    let words = &name.words;
    let any = |list| words.iter().any(|word| contains_word(list, word));
    match () {
        () if any(ATTRIBUTES) || name.has_identifier_word() => TimeName::Never,
        () if any(TIMES) && words.iter().all(|word| contains_word(TIMES, word)) => TimeName::Plain,
        () if any(TIMES) || any(STEPS) => TimeName::Possible,
        () => TimeName::Uninformative,
    }
}

fn contains_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_where_it_names_the_entity() {
        let cases = [
            (EntityName::Individual, "Subject customer_id PatientNo userid id_client subject#"),
            (EntityName::Identifier, "id ID storeId order_id machine_no deviceid"),
            (EntityName::Thing, "store Firm"),
            (EntityName::Uninformative, "customer_calls patients per_person humid x3 ?"),
            (EntityName::Ordinary, "city city_id customer_type patient_age ZipCode"),
        ];
        for (expected, names) in cases {
            names
                .split(' ')
                .for_each(|name| assert_eq!(classify_entity_name(name), expected, "{name}"));
        }
    }
}
