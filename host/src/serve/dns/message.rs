//! Reads a query, and fits an answer into its reply.
//!
//! hickory decodes the query and encodes each part. The reply is joined here, so that cached
//! records are only copied.

use headcount_core::discovery::RecordType;
use hickory_proto::ProtoError;
use hickory_proto::op::{
    Edns, Header, HeaderCounts, Message, MessageType, Metadata, OpCode, Query, ResponseCode,
};
use hickory_proto::rr::{self, DNSClass};
use hickory_proto::serialize::binary::{BinDecodable, BinDecoder, BinEncodable, DecodeError};

use super::records::{Answer, HEADER};

/// The largest datagram that crosses any IPv6 path in one piece.
const LARGEST_DATAGRAM: u16 = 1232;

#[derive(Clone, Copy)]
pub enum Transport {
    Udp,
    Tcp,
}

/// A question as the core takes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    /// In lower case. A byte that none of our names has, such as a dot within a label, is a `?`.
    pub name: String,
    pub kind: RecordType,
}

/// A query that gets a reply.
pub struct Request(Message);

impl Request {
    /// The query with its question, or with the error that it gets. A response or a fragment gets
    /// no reply, so that two servers cannot be made to answer each other for ever.
    pub fn read(packet: &[u8]) -> Option<(Request, Result<Question, ResponseCode>)> {
        let Header { metadata, counts } = Header::from_bytes(packet).ok()?;
        if metadata.message_type == MessageType::Response {
            return None;
        }
        // A query has one question and at most an OPT and a TSIG record, so more is not worth
        // decoding.
        let is_plain = counts.queries <= 1
            && counts
                .answers
                .max(counts.authorities)
                .max(counts.additionals)
                <= 2;
        let decoded = if is_plain { decode(packet) } else { None };
        // What cannot be decoded has no question, and so gets FORMERR.
        let mut message = decoded.unwrap_or_else(Message::query);
        message.metadata = metadata;
        let request = Request(message);
        let question = request.question();
        Some((request, question))
    }

    fn question(&self) -> Result<Question, ResponseCode> {
        let Request(message) = self;
        if message.metadata.op_code != OpCode::Query {
            return Err(ResponseCode::NotImp);
        }
        if message.version() > 0 {
            return Err(ResponseCode::BADVERS);
        }
        let [query] = &message.queries[..] else {
            return Err(ResponseCode::FormErr);
        };
        if !matches!(query.query_class, DNSClass::IN | DNSClass::ANY) {
            return Err(ResponseCode::Refused);
        }
        let kind = match query.query_type {
            rr::RecordType::A => RecordType::A,
            rr::RecordType::AAAA => RecordType::Aaaa,
            rr::RecordType::SRV => RecordType::Srv,
            rr::RecordType::PTR => RecordType::Ptr,
            rr::RecordType::TXT => RecordType::Txt,
            rr::RecordType::CNAME => RecordType::Cname,
            rr::RecordType::SOA => RecordType::Soa,
            rr::RecordType::NS => RecordType::Ns,
            rr::RecordType::ANY => RecordType::Any,
            rr::RecordType::AXFR | rr::RecordType::IXFR => return Err(ResponseCode::Refused),
            _ => RecordType::Other,
        };
        let plain = |byte: &u8| match byte.to_ascii_lowercase() {
            byte @ (b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_') => char::from(byte),
            _ => '?',
        };
        let mut name = String::with_capacity(query.name.len());
        for label in query.name.iter() {
            name.extend(label.iter().map(plain).chain(['.']));
        }
        name.pop();
        Ok(Question { name, kind })
    }

    /// The reply, and whether all of the answer is in it.
    pub fn reply(
        &self,
        answer: &Answer,
        transport: Transport,
    ) -> Result<(Vec<u8>, bool), ProtoError> {
        let Request(message) = self;
        let opt = match &message.edns {
            Some(asked) => Some(opt_record(asked, answer.code)?),
            None => None,
        };
        let limit = match transport {
            Transport::Udp => message.max_payload().min(LARGEST_DATAGRAM),
            Transport::Tcp => u16::MAX,
        };
        let room = usize::from(limit) - opt.as_ref().map_or(0, Vec::len);
        let mut reply = Reply {
            bytes: Vec::with_capacity(LARGEST_DATAGRAM.into()),
            room,
            is_whole: true,
        };
        reply.bytes.resize(HEADER, 0);
        for query in &message.queries {
            reply.bytes.extend(query.to_bytes()?);
        }
        // Most clients take the first address, so each reply starts at another.
        let (earlier, later) = answer
            .answers
            .split_at(fastrand::usize(..answer.answers.len().max(1)));
        let answers = reply.add(&answer.aliases) + reply.add(later) + reply.add(earlier);
        let authorities = reply.add(&answer.authority);
        // Additional records may be left out, but a set of them must not be cut.
        let all_fit =
            reply.bytes.len() + answer.additionals.iter().map(Vec::len).sum::<usize>() <= room;
        let mut additionals = 0;
        if all_fit {
            additionals += reply.add(&answer.additionals);
        }

        let Reply {
            mut bytes,
            is_whole,
            ..
        } = reply;
        // Room was kept for it, so even a truncated reply has it.
        if let Some(opt) = opt {
            bytes.extend(opt);
            additionals += 1;
        }
        let mut metadata = Metadata::response_from_request(&message.metadata);
        metadata.authoritative =
            matches!(answer.code, ResponseCode::NoError | ResponseCode::NXDomain);
        metadata.response_code = answer.code;
        metadata.truncation = !is_whole;
        let counts = HeaderCounts {
            queries: message.queries.len() as u16,
            answers,
            authorities,
            additionals,
        };
        bytes[..HEADER].copy_from_slice(&Header { metadata, counts }.to_bytes()?);
        Ok((bytes, is_whole))
    }
}

/// We implement no EDNS option, so all must be ignored. hickory refuses some, such as a client
/// subnet of family 0.
fn decode(packet: &[u8]) -> Option<Message> {
    Message::from_vec(packet)
        .or_else(|_| Message::from_vec(&without_options(packet)?))
        .ok()
}

/// The packet with its OPT record emptied.
fn without_options(packet: &[u8]) -> Result<Vec<u8>, DecodeError> {
    const CLASS_AND_TTL: usize = 6;
    let mut decoder = BinDecoder::new(packet);
    for _ in 0..Header::read(&mut decoder)?.counts.queries {
        Query::read(&mut decoder)?;
    }
    loop {
        rr::Name::read(&mut decoder)?;
        let kind = rr::RecordType::read(&mut decoder)?;
        decoder.read_slice(CLASS_AND_TTL)?;
        let before_length = &packet[..decoder.index()];
        let length = decoder.read_u16()?.unverified();
        decoder.read_slice(length.into())?;
        if kind == rr::RecordType::OPT {
            return Ok([before_length, &[0, 0], &packet[decoder.index()..]].concat());
        }
    }
}

fn opt_record(asked: &Edns, code: ResponseCode) -> Result<Vec<u8>, ProtoError> {
    let mut edns = Edns::new();
    edns.set_max_payload(LARGEST_DATAGRAM)
        .set_dnssec_ok(asked.flags().dnssec_ok)
        .set_rcode_high(code.high());
    rr::Record::from(&edns).to_bytes()
}

struct Reply {
    bytes: Vec<u8>,
    room: usize,
    is_whole: bool,
}

impl Reply {
    /// Adds records until one does not fit, and counts them.
    fn add(&mut self, records: &[Vec<u8>]) -> u16 {
        let mut count = 0;
        for record in records {
            // After one cut nothing more is added, not even a smaller record of a later section.
            if !self.is_whole || self.bytes.len() + record.len() > self.room {
                self.is_whole = false;
                break;
            }
            self.bytes.extend_from_slice(record);
            count += 1;
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_query_gets_a_well_formed_reply_or_none() {
        let mut query = Message::query();
        let name = rr::Name::from_ascii("Web.shop.svc.headcount.internal.").unwrap();
        query
            .add_query(Query::query(name, rr::RecordType::SRV))
            .set_edns(Edns::new());
        let whole = query.to_vec().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut replies = 0;
        for _ in 0..20_000 {
            let mut packet = whole.clone();
            for _ in 0..random.usize(1..4) {
                packet[random.usize(..whole.len())] = random.u8(..);
            }
            packet.truncate(random.usize(..4 * whole.len()));
            let Some((request, question)) = Request::read(&packet) else {
                continue;
            };
            let answer = Answer::failure(question.err().unwrap_or(ResponseCode::NXDomain));
            let (reply, _) = request.reply(&answer, Transport::Udp).unwrap();
            assert_eq!(
                Message::from_vec(&reply).unwrap().metadata.id.to_be_bytes(),
                packet[..2]
            );
            assert!(Request::read(&reply).is_none());
            replies += 1;
        }
        assert!(replies > 10_000);
    }
}
