//! Which differences between two labels a person makes by mistake, and which tell two things apart.

/// Keys that say which application a pod is, and that people use for one another.
const NAMES: &[&str] = &[
    "app",
    "name",
    "k8sapp",
    "application",
    "appname",
    "run",
    "service",
    "svc",
    "component",
];
/// Further keys that people use for one another.
const SYNONYMS: &[&[&str]] = &[
    NAMES,
    &["instance", "release"],
    &["env", "environment"],
    &["component", "tier", "role"],
];
/// Keys that unrelated applications have in common.
const SHARED: &[&str] = &[
    "env",
    "environment",
    "stage",
    "tier",
    "role",
    "team",
    "owner",
    "project",
    "partof",
    "managedby",
    "heritage",
    "instance",
    "release",
    "chart",
    "version",
    "track",
    "region",
    "zone",
];
/// Words in keys whose values move on with each release.
const VERSIONS: &[&str] = &[
    "version", "revision", "hash", "chart", "tag", "build", "release", "track", "color", "colour",
    "slot",
];
/// What people append to a name in one manifest and not in the next.
const SUFFIXES: &[&str] = &["app", "svc", "service", "deployment", "deploy", "pod"];
const SEPARATORS: [char; 3] = ['-', '_', '.'];
/// Longer than any valid label value.
const LONGEST: usize = 64;

/// The words of a value in lower case, less a suffix that says nothing.
fn words(value: &str) -> Vec<String> {
    let mut words: Vec<_> = value
        .split(SEPARATORS)
        .filter(|w| !w.is_empty())
        .map(str::to_ascii_lowercase)
        .collect();
    if words.len() > 1 {
        words.pop_if(|last| SUFFIXES.contains(&last.as_str()));
    }
    words
}

/// What is left of a value without its case, its separators and such a suffix.
pub(super) fn fold(value: &str) -> String {
    words(value).concat()
}

/// Visits a folded value, and all that are one letter or one swap away.
pub(super) fn for_each_typo(folded: &str, mut visit: impl FnMut(&str)) {
    visit(folded);
    if !folded.is_ascii() || folded.len() > LONGEST {
        return;
    }
    let mut typo = String::new();
    let mut splice = |from: usize, to: usize, letters: &[u8]| {
        typo.clear();
        typo.push_str(&folded[..from]);
        typo.extend(letters.iter().copied().map(char::from));
        typo.push_str(&folded[to..]);
        visit(&typo);
    };
    let bytes = folded.as_bytes();
    // Digits are never put in, since numbers are exact.
    for at in 0..=bytes.len() {
        for letter in b'a'..=b'z' {
            splice(at, at, &[letter]);
        }
        if at < bytes.len() {
            splice(at, at + 1, &[]);
            for letter in b'a'..=b'z' {
                splice(at, at + 1, &[letter]);
            }
        }
        if let [first, second, ..] = bytes[at..] {
            splice(at, at + 2, &[second, first]);
        }
    }
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|number| !number.is_empty())
}

/// Whether one is the other with a slip of the hand. Numbers and short words are exact: `web-1` is
/// not `web-2`, nor `shop-api` `shop-app`.
pub(super) fn is_misspelling(a: &str, b: &str) -> bool {
    if !numbers(a).eq(numbers(b)) {
        return false;
    }
    let mut a = words(a);
    let mut b = words(b);
    if a.concat() == b.concat() {
        return true;
    }
    // Words that both have at either end must not make a short word look long enough.
    while !a.is_empty() && a.last() == b.last() {
        a.pop();
        b.pop();
    }
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let a = a[same..].concat();
    let b = b[same..].concat();
    // One other letter in a short word more often makes another word than a typo.
    let is_replacement = a.len() == b.len() && strsim::hamming(&a, &b) == Ok(1);
    let shortest = if is_replacement { 5 } else { 3 };
    a.len().min(b.len()) >= shortest
        && a.len().max(b.len()) <= LONGEST
        && strsim::osa_distance(&a, &b) == 1
}

/// A key without its prefix, case and separators.
fn stem(key: &str) -> String {
    let name = key.rsplit('/').next().unwrap_or(key);
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Whether someone who wrote one key may have meant the other.
pub(super) fn is_other_key_for(a: &str, b: &str) -> bool {
    let a = stem(a);
    let b = stem(b);
    let is_typo = numbers(&a).eq(numbers(&b))
        && a.len().max(b.len()) >= 3
        && strsim::osa_distance(&a, &b) <= 1;
    a == b
        || is_typo
        || SYNONYMS
            .iter()
            .any(|keys| keys.contains(&&*a) && keys.contains(&&*b))
}

/// Whether the key says which application a pod is, so that another value means another
/// application.
pub(super) fn names_the_application(key: &str) -> bool {
    NAMES.contains(&&*stem(key))
}

/// Whether two pods that agree on this label may yet have nothing to do with each other.
pub(super) fn is_shared(key: &str) -> bool {
    SHARED.contains(&&*stem(key))
}

/// Whether a selector that wants one value may have been left behind when the pods moved on to the
/// other, or one is short for the other, as `prod` is for `production`.
pub(super) fn may_be_stale(key: &str, wanted: &str, found: &str) -> bool {
    let is_short_for = |short: &str, long: &str| {
        short.len() >= 3
            && long
                .strip_prefix(short)
                .is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_alphabetic()))
    };
    let is_version = VERSIONS.iter().any(|word| stem(key).contains(word));
    !names_the_application(key)
        && (is_version || is_short_for(wanted, found) || is_short_for(found, wanted))
}

/// Whether the members of a cluster give themselves such a label when they elect a leader.
pub(super) fn tells_the_leader(key: &str, value: &str) -> bool {
    const PARTS: &[&str] = &[
        "primary",
        "master",
        "leader",
        "active",
        "replica",
        "secondary",
        "slave",
        "standby",
        "follower",
        "writer",
        "reader",
        "promoted",
        "elected",
    ];
    let key = stem(key);
    let value = value.to_ascii_lowercase();
    let is_switch = ["true", "false", "yes", "no", "1", "0"].contains(&value.as_str());
    PARTS.contains(&value.as_str()) || (is_switch && PARTS.iter().any(|part| key.ends_with(part)))
}

/// Whether the key says what part a member plays, whatever word its value has for that.
pub(super) fn tells_the_role(key: &str) -> bool {
    let key = stem(key);
    ["role", "state", "status", "mode"]
        .iter()
        .any(|word| key.ends_with(word))
}

/// Whether Services differ in this key on purpose, to tell one release's pods from the next's.
pub(super) fn tells_releases_apart(key: &str) -> bool {
    ["color", "colour", "slot", "track", "version"].contains(&stem(key).as_str())
}

/// Whether this is yet to be filled in, by `envsubst` or the like.
pub(super) fn is_placeholder(text: &str) -> bool {
    text.contains(['$', '{', '<', '%'])
}

/// Whether a pod that lacks this label in its manifest may have it when it runs: a leader's, a
/// switch, a revision's hash, or one in the domain of some operator.
pub(super) fn may_be_set_at_run_time(key: &str, value: &str) -> bool {
    let is_foreign = key.split_once('/').is_some_and(|(domain, _)| {
        !["app.kubernetes.io", "helm.sh", "kubernetes.io"].contains(&domain)
    });
    is_foreign
        || tells_the_leader(key, value)
        || matches!(value, "true" | "false")
        || key.ends_with("hash")
        || key.ends_with("-role")
}

/// Whether `name` has all the words of `value`, in a row.
pub(super) fn has_words(name: &str, value: &str) -> bool {
    // This rules out most names, at a fraction of the cost.
    let is_lacking = |word: &str| {
        !name.contains(word)
            && !SUFFIXES.contains(&word)
            && !word.bytes().any(|it| it.is_ascii_uppercase())
    };
    if value.split(SEPARATORS).any(is_lacking) {
        return false;
    }
    let value = words(value);
    let name: Vec<_> = name.split(SEPARATORS).collect();
    let is_same = |(word, wanted): (&&str, &String)| {
        *word == wanted || word.strip_suffix('s') == Some(wanted)
    };
    !value.is_empty()
        && name
            .windows(value.len())
            .any(|part| part.iter().zip(&value).all(is_same))
}

/// Whether two values have a word in common, as the parts of one application do.
pub(super) fn share_a_word(a: &str, b: &str) -> bool {
    let b = words(b);
    words(a).iter().any(|word| b.contains(word))
}

/// Whether one edit, of whatever kind, turns one into the other.
pub(super) fn is_one_edit(a: &str, b: &str) -> bool {
    a.len().max(b.len()) <= LONGEST && strsim::osa_distance(a, b) == 1
}
