//! Converts one object at a time, and still sends a webhook many in one review.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Breakdown, Webhook, exchange};
use crate::model::crd::{Crd, Version};

/// Each may start a process.
const MAX_FAILED_REVIEWS: usize = 400;
/// How many objects are on their way at a time.
const CHUNK: usize = 500;
/// The way back of one route is often the way there of the next. This many answers hold the routes
/// of a schema with some hundred fields.
const KEPT_ANSWERS: usize = 5000;

/// The wanted `apiVersion` and the object, as one text, which is quicker to look up than a value.
type Question = String;

pub struct Converter {
    webhook: Box<dyn Webhook>,
    answers: HashMap<Question, Result<Value, Breakdown>>,
    /// By the wanted `apiVersion`, each object as it is sent.
    waiting: BTreeMap<String, BTreeMap<Question, Value>>,
    failed_reviews: usize,
    has_hung: bool,
    /// Why the webhook cannot be called at all.
    pub obstacle: Option<String>,
}

impl Converter {
    pub fn new(webhook: impl Webhook + 'static) -> Self {
        Self {
            webhook: Box::new(webhook),
            answers: HashMap::new(),
            waiting: BTreeMap::new(),
            failed_reviews: 0,
            has_hung: false,
            obstacle: None,
        }
    }

    /// Runs `work`, which calls `convert`, on each item.
    ///
    /// A conversion without an answer yet ends as `NotTried`, and waits. When all items have had
    /// their turn, the waiting objects are sent together, and the work is done again.
    pub fn map<T, R>(&mut self, items: &[T], mut work: impl FnMut(&mut Self, &T) -> R) -> Vec<R> {
        let mut results = Vec::new();
        for chunk in items.chunks(CHUNK) {
            loop {
                let attempt: Vec<_> = chunk.iter().map(|item| work(self, item)).collect();
                if self.waiting.is_empty() {
                    results.extend(attempt);
                    break;
                }
                self.send_those_waiting();
            }
            if self.answers.len() > KEPT_ANSWERS {
                self.answers.clear();
            }
        }
        results
    }

    /// The object in another version, as the server has it after the webhook. Only for `map`.
    pub fn convert(&mut self, object: &Value, crd: &Crd, to: &Version) -> Result<Value, Breakdown> {
        let api_version = format!("{}/{}", crd.group(), to.name);
        if object["apiVersion"] == api_version {
            return Ok(object.clone());
        }
        let question = format!("{api_version} {object}");
        if !self.answers.contains_key(&question) {
            let waiting = self.waiting.entry(api_version).or_default();
            waiting.insert(question.clone(), exchange::as_sent(object, crd.scope()));
            if self.webhook.objects_in_a_review() == 1 {
                self.send_those_waiting();
            }
        }
        let converted = self.answers.get(&question).cloned().unwrap_or(Err(Breakdown::NotTried))?;
        Ok(exchange::accepted(object, converted, to))
    }

    fn send_those_waiting(&mut self) {
        for (api_version, waiting) in std::mem::take(&mut self.waiting) {
            let (questions, objects): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
            let batches = objects.chunks(self.webhook.objects_in_a_review());
            let answers = Vec::from_iter(batches.flat_map(|batch| self.send(batch, &api_version)));
            self.answers.extend(questions.into_iter().zip(answers));
        }
    }

    /// A review that fails is split, until it is known which objects fail.
    fn send(&mut self, objects: &[Value], api_version: &str) -> Vec<Result<Value, Breakdown>> {
        match self.ask(objects, api_version) {
            Ok(answers) => answers,
            Err(Breakdown::CannotRun(why)) => {
                self.obstacle = Some(why);
                vec![Err(Breakdown::NotTried); objects.len()]
            }
            Err(breakdown) if objects.len() == 1 || breakdown == Breakdown::NotTried => {
                self.has_hung |= breakdown == Breakdown::Hangs;
                vec![Err(breakdown); objects.len()]
            }
            Err(_) => {
                self.failed_reviews += 1;
                let halves = objects.chunks(objects.len().div_ceil(2));
                halves.flat_map(|half| self.send(half, api_version)).collect()
            }
        }
    }

    fn ask(
        &mut self,
        objects: &[Value],
        api_version: &str,
    ) -> Result<Vec<Result<Value, Breakdown>>, Breakdown> {
        if self.has_hung || self.obstacle.is_some() || self.failed_reviews > MAX_FAILED_REVIEWS {
            return Err(Breakdown::NotTried);
        }
        let answer = self.webhook.send(&exchange::review_of(objects, api_version))?;
        let pairs = objects.iter().zip(exchange::objects_in(&answer, objects.len())?);
        Ok(pairs
            .map(|(sent, converted)| {
                exchange::check(sent, converted, api_version).map(|()| converted.clone())
            })
            .collect())
    }
}
