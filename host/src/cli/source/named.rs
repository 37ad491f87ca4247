//! One question about each of several names. As in kubectl, one that is not found does not keep the
//! others from being printed.

use headcount_api::answer::Caveats;
use headcount_api::ops::Viewed;
use headcount_api::{Need, Op};
use headcount_console::several;
use headcount_core::Kind;

use super::{Question, Routed, Source, Subject};
use crate::cli::flags::Global;
use crate::runtime::failure::Failure;

/// Asks many questions. A cluster is listed narrowly for each, and files are read once.
pub struct Lookup<'a> {
    global: &'a Global,
    /// The namespace that each question brings, if it does.
    namespaces: Vec<Option<String>>,
    files: Option<Source>,
}

impl<'a> Lookup<'a> {
    pub fn new(global: &'a Global, namespaces: Vec<Option<String>>) -> Self {
        Lookup {
            global,
            namespaces,
            files: None,
        }
    }

    /// `op` is given the one namespace that the question is about, if it is one. The outer failure
    /// is the flags' or the files', and the inner one this question's.
    pub async fn ask<O: Op<Answer: Send> + Routed + Send + 'static>(
        &mut self,
        question: Question,
        op: impl FnOnce(Option<String>) -> O,
    ) -> Result<Result<O::Answer, Failure>, Failure> {
        if self.global.files.is_empty() {
            return Ok(match Source::open(self.global, question).await {
                Ok(source) => source.ask(op(source.namespace.clone())).await,
                Err(failure) if failure.is_unavailable() => Err(failure),
                Err(failure) => return Err(failure),
            });
        }
        let namespace = match (question.namespace, &self.global.namespaces[..]) {
            (None, [only]) => Some(only.clone()),
            (own, _) => own,
        };
        let source = match self.files.take() {
            Some(source) => source,
            None => Source::open(&self.widened(), Question::new(question.need)).await?,
        };
        Ok(self.files.insert(source).ask(op(namespace)).await)
    }

    /// The flags, with every namespace in view that a question needs.
    fn widened(&self) -> Global {
        let mut global = self.global.clone();
        several::widen(&mut global.namespaces, &self.namespaces);
        global
    }
}

/// The answers in the order of the names, and what kept the others from coming.
pub struct Found<T> {
    pub answers: Vec<Viewed<T>>,
    /// Whether several names were given, however many were found.
    pub is_plural: bool,
    failures: Vec<Failure>,
}

impl<T: PartialEq> Found<T> {
    pub fn among(names: usize) -> Self {
        Found {
            answers: Vec::new(),
            is_plural: names > 1,
            failures: Vec::new(),
        }
    }

    /// A server that fails would fail for the next name too.
    pub fn push(&mut self, answer: Result<Viewed<T>, Failure>) -> Result<(), Failure> {
        match answer {
            Ok(answer) if self.answers.contains(&answer) => {}
            Ok(answer) => self.answers.push(answer),
            Err(failure) if failure.is_unavailable() => return Err(failure),
            Err(failure) => self.failures.push(failure),
        }
        Ok(())
    }
}

impl<T> Found<T> {
    /// Whether no name was asked about.
    pub fn is_empty(&self) -> bool {
        self.answers.is_empty() && self.failures.is_empty()
    }

    /// Prints the answers if there are any, and then fails if a name had none.
    pub fn finish(
        mut self,
        print: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        if !self.answers.is_empty() {
            let printed = print(&mut self);
            self.failures.extend(printed.err());
        }
        let last = self
            .failures
            .into_iter()
            .reduce(|earlier, it| it.after(earlier));
        last.map_or(Ok(()), Err)
    }

    /// The answers, if every name had one.
    pub fn all(mut self) -> Result<Vec<Viewed<T>>, Failure> {
        let answers = std::mem::take(&mut self.answers);
        self.finish(|_| Ok(())).map(|()| answers)
    }

    /// What holds for any of the answers.
    pub fn caveats(&self) -> Caveats {
        several::caveats(&self.answers)
    }
}

/// Asks about each Service or pod. `svc/web` is the one in the namespace `svc` if that has it.
pub async fn ask_about<T: PartialEq + Send, O: Op<Answer = Viewed<T>> + Routed + Send + 'static>(
    global: &Global,
    kind: Kind,
    subjects: &[Subject],
    need: impl Fn(String) -> Need,
    op: impl Fn(Option<String>, String) -> O,
) -> Result<Found<T>, Failure> {
    let mut lookup = Lookup::new(global, Subject::namespaces(subjects, kind));
    let mut ask = async |Subject { namespace, name }| {
        let question = Question::about(namespace, need(name.clone()));
        lookup.ask(question, |namespace| op(namespace, name)).await
    };
    let mut found = Found::among(subjects.len());
    for subject in subjects {
        let mut answer = ask(subject.clone()).await?;
        if let (Err(_), Some(bare)) = (&answer, subject.without(kind)) {
            answer = ask(bare).await?;
        }
        found.push(answer)?;
    }
    Ok(found)
}
