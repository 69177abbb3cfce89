//! Collecting the lines of a plan that follow a message.

use super::MAX_BYTES;

#[derive(Debug, Default)]
pub(super) struct PlanLines {
    pub text: String,
    /// What stands before each line, as it did before the first.
    prefix: String,
    in_string: bool,
    pub is_too_long: bool,
}

pub(super) enum Next {
    More,
    /// The blank line with which Calcite ends the message.
    Blank,
    /// The root of some other plan.
    Other,
}

impl PlanLines {
    /// Takes a line if it is part of the plan. Lines of other writers are passed over.
    pub fn offer(&mut self, line: &str) -> Next {
        if self.text.is_empty() {
            if let Some(start) = root_start(line) {
                self.prefix = line[..start].into();
                self.push(&line[start..]);
            }
            return Next::More;
        }
        let Some(content) = without_prefix(line, &self.prefix) else { return Next::More };
        let opens_sub_query = self.text.ends_with("{\n");
        match content.trim_start() {
            _ if self.in_string => self.push(content),
            "" => return Next::Blank,
            bare if bare.starts_with('}') => self.push(content),
            bare if !is_operator(bare) => {}
            bare if bare.len() < content.len() || opens_sub_query => self.push(content),
            _ if content.contains("=[") => return Next::Other,
            _ => {}
        }
        Next::More
    }

    fn push(&mut self, line: &str) {
        let has_odd_quotes = line.matches('\'').count() % 2 == 1;
        // A name may have an apostrophe, but then its line ends as an operator does.
        self.in_string = self.in_string != has_odd_quotes && !line.ends_with("])");
        self.is_too_long |= self.text.len() + line.len() > MAX_BYTES;
        if !self.is_too_long {
            self.text.extend([line, "\n"]);
        }
    }
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Whether the text is a class name, alone or before its attributes.
fn is_operator(text: &str) -> bool {
    let rest = text.trim_start_matches(is_name_part);
    text.starts_with(char::is_uppercase) && (rest.is_empty() || rest.starts_with('('))
}

/// Where the first operator starts, after any prefix.
fn root_start(line: &str) -> Option<usize> {
    let with_attributes = line.match_indices('(').find_map(|(open, _)| {
        let start = line[..open].trim_end_matches(is_name_part).len();
        let attribute = line[open..].split_once("=[")?.0;
        (is_operator(&line[start..]) && !attribute.contains("] ")).then_some(start)
    });
    let bare = line.trim_start();
    let alone = || bare.chars().all(is_name_part) && is_operator(bare);
    with_attributes.or_else(|| alone().then_some(line.len() - bare.len()))
}

/// The rest of a line that starts as `prefix` does, but for its numbers.
fn without_prefix<'l>(mut line: &'l str, mut prefix: &str) -> Option<&'l str> {
    let is_digit = |c: char| c.is_ascii_digit();
    while let Some(wanted) = prefix.chars().next() {
        if line.is_empty() {
            break;
        } else if is_digit(wanted) && line.starts_with(is_digit) {
            (line, prefix) =
                (line.trim_start_matches(is_digit), prefix.trim_start_matches(is_digit));
        } else {
            (line, prefix) = (line.strip_prefix(wanted)?, &prefix[wanted.len_utf8()..]);
        }
    }
    Some(line)
}
