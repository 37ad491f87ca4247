//! One way to read a value, whether it lies in JSON, YAML or protobuf.
//!
//! A value of the wrong type does not end the reading. The first such [`Problem`] is noted and a
//! default stands in, so a bad object still yields its name, its version and the place where it
//! ends.

use std::fmt;

use headcount_core::Text;
use headcount_core::object::Pairs;
use headcount_core::resource::Field;

/// Reads the named fields of a value and skips the others. Each arm is
/// `"JSON name" / protobuf number => action`. Returns whether the value is present.
macro_rules! fields {
    ($value:ident { $($name:literal $(/ $number:literal)? => $action:expr,)* }) => {
        $value.fields(&mut |key, #[allow(unused_variables)] $value| match (key.number, key.name.as_str()) {
            $($(($number, _) |)? (_, $name) => { $action; })*
            _ => {}
        })
    };
}
pub(crate) use fields;

/// The value that is about to be read. It is skipped if nothing reads it.
pub(crate) type Value<'v, 'a> = &'v mut (dyn Source<'a> + 'v);
/// Takes a value.
pub(crate) type OnValue<'f, 'a> = &'f mut dyn FnMut(Value<'_, 'a>);
/// Takes each field of a map.
pub(crate) type OnField<'f, 'a> = &'f mut dyn FnMut(&Key<'a>, Value<'_, 'a>);

/// What a format has to offer the schema.
pub(crate) trait Source<'a> {
    /// Consumes the value. If it is the map or list that is wanted, its parts are handed over.
    fn read(&mut self, want: Want<'_, 'a>) -> Found<'a>;

    /// The value, if it is a string that can be told without [`read`](Self::read). Most values are
    /// strings, and this answer fits in registers.
    fn plain_text(&self) -> Option<&'a str> {
        None
    }

    /// What is known of the whole object.
    fn notes(&mut self) -> &mut Notes;

    /// Protobuf spells flags, maps and unions differently.
    fn is_protobuf(&self) -> bool {
        false
    }

    /// Gives up on the input, in a format where skipping the rest would cost time.
    fn halt(&mut self) {}
}

/// The most list items, labels and annotations that are read of one object. Each can take 70 times
/// its encoded size, so the limit on bytes alone would allow gigabytes. The fullest slice has
/// 101,000.
const ENTRY_LIMIT: u32 = 250_000;

/// What the values of one object share while it is read.
#[derive(Default)]
pub(crate) struct Notes {
    /// The first problem.
    pub problem: Option<Problem>,
    entries: u32,
    /// Where the last key was, in the format's own measure.
    pub place: usize,
    /// The places of the fields that a fix may change, if they are wanted.
    pub marks: Option<Vec<(Field, usize)>>,
}

/// A field's name in JSON and YAML, or its number in protobuf. The other is empty or zero.
pub(crate) struct Key<'a> {
    pub name: Text<'a>,
    pub number: u32,
}

/// The shape that the schema expects.
pub(crate) enum Want<'f, 'a> {
    Scalar,
    Fields(OnField<'f, 'a>),
    Items(OnValue<'f, 'a>),
}

/// The shape that the input has.
#[derive(Clone)]
pub(crate) enum Found<'a> {
    Null,
    Text(Text<'a>),
    Integer(i64),
    OtherNumber,
    Flag(bool),
    List,
    Map,
}

impl Found<'_> {
    /// kubectl sends 80.0 as 80.
    pub fn from_float(float: f64) -> Self {
        if float.fract() == 0.0 && float.abs() < 1e15 {
            Found::Integer(float as i64)
        } else {
            Found::OtherNumber
        }
    }
}

/// A field that Kubernetes would refuse. It never quotes the value.
#[derive(Debug)]
pub(crate) struct Problem {
    path: String,
    message: String,
    /// Where the field is, in the format's own measure.
    pub place: Option<usize>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Problem {
            path: String::new(),
            message: message.into(),
            place: None,
        }
    }

    /// Notes, on the way out, that the problem lies within this field or `[index]`.
    #[cold]
    pub fn within(&mut self, step: &str, place: Option<usize>) {
        let dot = if self.path.is_empty() || self.path.starts_with('[') {
            ""
        } else {
            "."
        };
        self.path = format!("{}{dot}{}", excerpt(step), self.path);
        self.place = self.place.or(place);
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.path.is_empty() {
            "it"
        } else {
            &self.path
        };
        write!(f, "{subject} {}", self.message)
    }
}

/// Foreign text made fit for a message: one short line with no control characters.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 400;
    let mut characters = text
        .trim()
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() {
        short.push_str("...");
    }
    short
}

impl<'a> dyn Source<'a> + '_ {
    /// Notes a problem with this value, unless an earlier one is known.
    #[cold]
    pub fn refuse(&mut self, message: &str) {
        let notes = self.notes();
        if notes.problem.is_none() {
            notes.problem = Some(Problem::new(message));
        }
    }

    /// Reads this value, and forgets any problem with it.
    pub fn leniently(&mut self, read: impl FnOnce(Value<'_, 'a>)) {
        let was_clean = self.notes().problem.is_none();
        read(self);
        if was_clean {
            self.notes().problem = None;
        }
    }

    /// Where the key of this value is. Ask before reading it.
    pub fn place(&mut self) -> usize {
        self.notes().place
    }

    /// Notes the place of a field.
    pub fn mark_at(&mut self, place: usize, field: impl FnOnce() -> Field) {
        if let Some(marks) = &mut self.notes().marks {
            marks.push((field(), place));
        }
    }

    /// Notes that this value, which has not been read yet, is that field.
    pub fn mark(&mut self, field: Field) {
        let place = self.place();
        self.mark_at(place, || field);
    }

    /// Counts this value as an entry of a list or map, and tells whether there is room for it.
    #[inline]
    pub fn is_within_limit(&mut self) -> bool {
        let entries = &mut self.notes().entries;
        *entries += 1;
        let count = *entries;
        if count == ENTRY_LIMIT + 1 {
            self.refuse(&format!(
                "is past {ENTRY_LIMIT} entries in one object, far more than Kubernetes stores"
            ));
        }
        count <= ENTRY_LIMIT
    }

    #[cold]
    fn mismatch(&mut self, wanted: &str, found: &Found<'_>) {
        let (shape, is_bare) = match found {
            Found::Null => return,
            Found::Text(_) => ("a string", false),
            Found::Integer(_) | Found::OtherNumber => ("a number", true),
            Found::Flag(_) => ("a boolean", true),
            Found::List => ("a list", false),
            Found::Map => ("a map", false),
        };
        let advice = match found {
            _ if is_bare && wanted == "a string" => "put the value in quotes",
            Found::Text(text)
                if text.parse::<i64>().is_ok() || text == "true" || text == "false" =>
            {
                "remove the quotes"
            }
            _ => "Kubernetes would refuse it too",
        };
        self.refuse(&format!("must be {wanted}, not {shape}; {advice}"));
    }

    /// Hands over each field of a map, and returns whether there is one.
    pub fn fields(&mut self, each: OnField<'_, 'a>) -> bool {
        let found = self.read(Want::Fields(each));
        let is_map = matches!(found, Found::Map);
        if !is_map {
            self.mismatch("a map", &found);
        }
        is_map
    }

    /// Hands over each item of a list. Protobuf repeats the field instead, so callers must add to
    /// what they have.
    pub fn items(&mut self, each: OnValue<'_, 'a>) {
        let each: OnValue<'_, 'a> = &mut |value| {
            if value.is_within_limit() {
                each(value);
            }
        };
        match self.read(Want::Items(each)) {
            Found::List => {}
            found => self.mismatch("a list", &found),
        }
    }

    /// A string, empty if absent.
    #[inline]
    pub fn text(&mut self) -> Text<'a> {
        match self.plain_text() {
            Some(text) => Text::Borrowed(text),
            None => self.read_text(),
        }
    }

    fn read_text(&mut self) -> Text<'a> {
        match self.read(Want::Scalar) {
            Found::Text(text) => return text,
            found => self.mismatch("a string", &found),
        }
        Text::default()
    }

    /// A string, or an empty one for anything else.
    pub fn text_if_any(&mut self) -> Text<'a> {
        if let Found::Text(text) = self.read(Want::Scalar) {
            text
        } else {
            Text::default()
        }
    }

    /// Adds a list of strings.
    pub fn texts(&mut self, into: &mut Vec<Text<'a>>) {
        self.items(&mut |value| into.push(value.text()));
    }

    /// One of an enum's names, which `choices` lists for the message.
    pub fn choice<T: Default>(&mut self, from_name: fn(&str) -> Option<T>, choices: &str) -> T {
        let name = self.text();
        from_name(&name).unwrap_or_else(|| {
            if !name.is_empty() {
                self.refuse(&format!("must be {choices}"));
            }
            T::default()
        })
    }

    /// A boolean.
    pub fn flag(&mut self) -> Option<bool> {
        match self.read(Want::Scalar) {
            Found::Flag(flag) => return Some(flag),
            Found::Integer(number) if self.is_protobuf() => return Some(number != 0),
            found => self.mismatch("true or false", &found),
        }
        None
    }

    /// A whole number that fits its type.
    pub fn number<T: TryFrom<i64>>(&mut self) -> Option<T> {
        let found = self.read(Want::Scalar);
        self.fit(found)
    }

    fn fit<T: TryFrom<i64>>(&mut self, found: Found<'_>) -> Option<T> {
        match found {
            Found::Integer(number) => match T::try_from(number) {
                Ok(number) => return Some(number),
                Err(_) => self.refuse("is out of range"),
            },
            Found::OtherNumber => self.refuse("must be a whole number in range"),
            found => self.mismatch("a whole number", &found),
        }
        None
    }

    /// Kubernetes' `IntOrString`, as a port number and a name, of which at most one is set.
    pub fn port_or_name(&mut self) -> (u16, Text<'a>) {
        let value = self;
        let mut number = None;
        let mut name = Text::default();
        if value.is_protobuf() {
            fields!(value {
                "intVal" / 2 => number = value.number(),
                "strVal" / 3 => name = value.text(),
            });
        } else {
            match value.read(Want::Scalar) {
                Found::Text(text) => name = text,
                found => number = value.fit(found),
            }
        }
        (number.unwrap_or(0), name)
    }

    /// Whether a timestamp is set.
    pub fn has_time(&mut self) -> bool {
        if self.is_protobuf() {
            self.fields(&mut |_, _| {})
        } else {
            !self.text().is_empty()
        }
    }

    /// Adds a map of strings, in the order of the input. [`sort`] finishes the job.
    pub fn pairs(&mut self, into: &mut Pairs<'a>) {
        let value = self;
        if value.is_protobuf() {
            // A map is a repeated message with one pair in each.
            let mut pair = <(Text<'a>, Text<'a>)>::default();
            fields!(value {
                "key" / 1 => pair.0 = value.text(),
                "value" / 2 => pair.1 = value.text(),
            });
            if value.is_within_limit() {
                into.push(pair);
            }
        } else {
            value.fields(&mut |key, value| {
                if value.is_within_limit() {
                    into.push((key.name.clone(), value.text()));
                }
            });
        }
    }
}

/// Sorts pairs by key. Of a repeated key the last stays, as on the API server.
pub(crate) fn sort<V>(pairs: &mut Vec<(Text<'_>, V)>) {
    if !pairs.is_sorted_by(|left, right| left.0 < right.0) {
        // The sort is stable and `dedup_by` keeps the first, so the last must come first.
        pairs.reverse();
        pairs.sort_by(|left, right| left.0.cmp(&right.0));
        pairs.dedup_by(|later, kept| later.0 == kept.0);
    }
}
