//! Records in their wire form, each valid at any place in a reply.
//!
//! An owner's name points into the question and nowhere else. So one encoding serves every order
//! and every cut, and the names come back in the client's own letter case. hickory's own
//! compression would stop after 120 names.

use std::iter::{repeat, zip};
use std::net::IpAddr;

use headcount_core::discovery::{Data, Record, Resolution, Verdict};
use hickory_proto::ProtoError;
use hickory_proto::op::ResponseCode;
use hickory_proto::rr::rdata::{CNAME, NS, PTR, SOA, SRV, TXT};
use hickory_proto::rr::{self, Name, RData};
use hickory_proto::serialize::binary::{BinEncodable, BinEncoder, NameEncoding};

/// The length of a message's header, which the question follows.
pub const HEADER: usize = 12;
/// Marks two bytes as the offset of a name.
const POINTER: u16 = 0xc000;
/// The timers of secondary servers, of which there are none: the values that RIPE-203 recommends.
const REFRESH: i32 = 86_400;
const RETRY: i32 = 7_200;
const EXPIRE: i32 = 3_600_000;

/// The part of a reply that is the same for every client. See [`Resolution`] for the sections.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub code: ResponseCode,
    pub aliases: Vec<Vec<u8>>,
    pub answers: Vec<Vec<u8>>,
    pub authority: Vec<Vec<u8>>,
    pub additionals: Vec<Vec<u8>>,
}

impl Answer {
    pub fn failure(code: ResponseCode) -> Self {
        Answer {
            code,
            ..Answer::default()
        }
    }

    /// `weights` are those of the answers, if they are SRV records. Without any, all are equal.
    pub fn encode(
        question: &str,
        resolution: &Resolution,
        weights: &[u16],
        ttl: u32,
    ) -> Result<Self, ProtoError> {
        let section = |records: &[Record]| -> Result<_, ProtoError> {
            let weights = weights.iter().copied().chain(repeat(1));
            zip(records, weights)
                .map(|(record, weight)| encode(record, weight, question, ttl))
                .collect()
        };
        Ok(Answer {
            code: match resolution.verdict {
                Verdict::Found => ResponseCode::NoError,
                Verdict::NoSuchName => ResponseCode::NXDomain,
                Verdict::Refused => ResponseCode::Refused,
            },
            aliases: section(&resolution.aliases)?,
            answers: section(&resolution.answers)?,
            authority: section(&resolution.authority)?,
            additionals: section(&resolution.additionals)?,
        })
    }

    /// The same answer with another serial in its authority, which is a SOA record.
    pub fn with_serial(&self, serial: u32) -> Self {
        let mut answer = self.clone();
        for record in &mut answer.authority {
            // Four timers follow it.
            let at = record.len() - 5 * size_of::<u32>();
            record[at..][..size_of::<u32>()].copy_from_slice(&serial.to_be_bytes());
        }
        answer
    }

    /// About how much memory the records take.
    pub fn size(&self) -> usize {
        let records = [
            &self.aliases,
            &self.answers,
            &self.authority,
            &self.additionals,
        ]
        .into_iter()
        .flatten();
        records
            .map(|record| record.len() + 2 * size_of::<Vec<u8>>())
            .sum()
    }
}

fn encode(record: &Record, weight: u16, question: &str, ttl: u32) -> Result<Vec<u8>, ProtoError> {
    let owner = &record.name;
    let data = match &record.data {
        Data::Address(IpAddr::V4(ip)) => RData::A((*ip).into()),
        Data::Address(IpAddr::V6(ip)) => RData::AAAA((*ip).into()),
        Data::Srv { target, port } => RData::SRV(SRV::new(0, weight, *port, name(target)?)),
        Data::Ptr(target) => RData::PTR(PTR(name(target)?)),
        Data::Txt(text) => RData::TXT(
            TXT::try_new([text.as_bytes()].into_iter()).map_err(|error| error.to_string())?,
        ),
        Data::Cname(target) => RData::CNAME(CNAME(name(target)?)),
        Data::Ns(target) => RData::NS(NS(name(target)?)),
        Data::Soa {
            server,
            mailbox,
            serial,
        } => RData::SOA(SOA::new(
            name(server)?,
            name(mailbox)?,
            *serial,
            REFRESH,
            RETRY,
            EXPIRE,
            ttl,
        )),
    };
    let shared = owner
        .rsplit('.')
        .zip(question.rsplit('.'))
        .take_while(|(ours, theirs)| ours == theirs);
    // In text a label is followed by a dot, and on the wire it follows its length, so the two agree
    // in size.
    let shared: usize = shared.map(|(label, _)| label.len() + 1).sum();
    let own = &owner[..owner.len().saturating_sub(shared)];

    let mut wire = Vec::new();
    let mut encoder = BinEncoder::new(&mut wire);
    encoder.set_name_encoding(NameEncoding::Uncompressed);
    rr::Record::from_rdata(name(own)?, ttl, data).emit(&mut encoder)?;
    // The name was written up to its root label, whose zero byte gives way to the pointer.
    let root = owner.len() + 1 - shared;
    let pointer = POINTER | (HEADER + question.len() + 1 - shared) as u16;
    Ok([&wire[..root], &pointer.to_be_bytes(), &wire[root + 1..]].concat())
}

fn name(text: &str) -> Result<Name, ProtoError> {
    let mut name = Name::root();
    for label in text.split_terminator('.') {
        name = name.append_label(label.as_bytes())?;
    }
    Ok(name)
}
