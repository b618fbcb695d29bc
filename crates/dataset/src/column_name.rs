//! The words of a column's name, and those that mark an identifier. The words are English.

/// Words that mark an identifier at either end of a name.
const IDENTIFIER_WORDS: [&str; 5] = ["id", "uid", "uuid", "guid", "pid"];
/// Abbreviations of "number" that end the name of an identifier, and seldom that of a count.
const NUMBER_ABBREVIATIONS: [&str; 2] = ["no", "nr"];
/// Words that name an identifier only after a suitable noun, as in `patient_number`.
const LABEL_WORDS: [&str; 6] = ["num", "number", "code", "name", "key", "ref"];

/// A `snake_case`, `camelCase` or spaced column name.
#[derive(Debug, Clone)]
pub struct ColumnName<'a> {
    text: &'a str,
    /// Its words, in lower case.
    pub words: Vec<String>,
}

impl<'a> ColumnName<'a> {
    /// Splits `text` into words.
    pub fn new(text: &'a str) -> Self {
        let (mut spaced_text, mut follows_lowercase) = (String::new(), false);
        for character in text.chars() {
            if follows_lowercase && character.is_uppercase() {
                spaced_text.push(' ');
            }
            follows_lowercase = character.is_lowercase();
            spaced_text.extend(character.to_lowercase());
        }
        let words = spaced_text.split(|character: char| !character.is_alphanumeric());
        Self { text, words: words.filter(|word| !word.is_empty()).map(String::from).collect() }
    }

    /// Whether the first or the last word is one such as `id`.
    pub fn has_identifier_word(&self) -> bool {
        let mut ends = self.words.first().into_iter().chain(self.words.last());
        ends.any(|word| IDENTIFIER_WORDS.contains(&word.as_str()))
    }

    /// The last word other than those such as `id`, `no` and `code`.
    pub fn find_noun(&self) -> Option<&str> {
        let lists = [&IDENTIFIER_WORDS[..], &NUMBER_ABBREVIATIONS, &LABEL_WORDS];
        let is_noun = |word: &&str| !lists.iter().any(|list| list.contains(word));
        self.words.iter().map(String::as_str).rfind(is_noun)
    }

    /// Whether it is the name of a row identifier, such as `order_id`, `row` or `Unnamed: 0`.
    pub fn is_row_identifier(&self) -> bool {
        let (text, words) = (self.text, Vec::from_iter(self.words.iter().map(String::as_str)));
        let is_nitric_oxide =
            text.contains("NO") && (words.len() == 1 || text != text.to_uppercase());
        let is_number = words.last().is_some_and(|word| NUMBER_ABBREVIATIONS.contains(word));
        self.has_identifier_word()
            || (is_number && !is_nitric_oxide)
            || matches!(
                words[..],
                ["index" | "idx" | "row" | "rowid" | "rownames" | "serial"]
                    | ["unnamed", _]
                    | ["index", "level", _]
                    | ["row", "names"]
                    | ["serial" | "row" | "record" | "case" | "patient", "number" | "num"]
            )
            // An acronym or a digit hides the word boundary, as in `SKUId`.
            || (text.len() > 4
                && (text.ends_with("Id") || (text.ends_with("ID") && text != text.to_uppercase())))
    }
}
