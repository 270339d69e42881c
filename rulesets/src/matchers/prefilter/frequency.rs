//! Frequency estimates for literals. They affect speed, never results.

/// Frequent text in tool definitions, in descending order of frequency.
pub(crate) const COMMON_TEXT: &str = " of the to the for the in the and a on the or with is by this tool from use returns that \
    when the user an not if it you description \"type\":\"string\", name are as list only get get_ your search be data \
    call default optional all one each results number required file request response information account specific \
    specified include including query text can will must should before after with without return returned current \
    available create delete update value content context message address status filter date time first page token \
    key other using used uses provided parameters properties object agent project contract transaction identifier \
    configuration instructions operation action active server service system source session send read write never \
    always every any more than then them they their have what which where whether about into over also does not \
    details access output input check format order price report result record model code email generate execute \
    convert event change full reference https://example.com/ public private previous document history company ";

/// Estimates the probability that `bytes` occur at a given offset in English or JSON.
pub(crate) fn estimate_byte_frequency(bytes: &[u8]) -> f64 {
    let probability = |byte: &u8| match byte {
        b' ' | b'e' | b't' | b'"' => 0.1,
        b'a' | b'i' | b'n' | b'o' | b'r' | b's' => 0.07,
        b'c' | b'd' | b'l' | b'p' | b'h' | b':' | b',' => 0.04,
        b'u' | b'm' | b'f' | b'g' | b'y' | b'b' | 0xD0 | 0xD1 => 0.025,
        _ => 0.01,
    };
    bytes.iter().take(6).map(probability).product()
}

/// Like [`estimate_byte_frequency`], but uses a table for the words that are frequent in tool definitions.
pub(crate) fn estimate_literal_frequency(literal: &str) -> f64 {
    lookup_frequency(literal.trim()).unwrap_or_else(|| estimate_byte_frequency(literal.as_bytes()))
}

/// Estimates the frequency of `word` as a whole token.
pub(crate) fn estimate_word_frequency(word: &str) -> f64 {
    lookup_frequency(word).unwrap_or(4e-6)
}

#[rustfmt::skip]
fn lookup_frequency(word: &str) -> Option<f64> {
    match word {
        "a" | "and" | "for" | "in" | "of" | "or" | "the" | "to" => Some(3e-3),
        "all" | "an" | "as" | "be" | "by" | "create" | "data" | "default" | "from" | "get" | "id" | "if" | "is" | "list"
        | "name" | "new" | "not" | "number" | "on" | "only" | "optional" | "returns" | "search" | "this" | "tool"
        | "use" | "user" | "when" | "with" | "you" => Some(7e-4),
        "about" | "account" | "add" | "after" | "any" | "api" | "are" | "at" | "available" | "before" | "call" | "can"
        | "check" | "code" | "content" | "context" | "current" | "date" | "delete" | "description" | "details" | "do"
        | "each" | "email" | "end" | "existing" | "field" | "file" | "files" | "filter" | "find" | "first" | "full"
        | "include" | "including" | "information" | "it" | "its" | "key" | "message" | "model" | "more" | "must" | "no"
        | "object" | "one" | "output" | "parameters" | "path" | "project" | "provided" | "query" | "read" | "request"
        | "required" | "response" | "results" | "retrieve" | "return" | "returned" | "run" | "set" | "should"
        | "specified" | "status" | "string" | "task" | "text" | "that" | "their" | "time" | "true" | "type" | "up"
        | "update" | "url" | "used" | "using" | "value" | "values" | "what" | "whether" | "which" | "will" | "your"
        => Some(2e-4),
        "access" | "action" | "address" | "agent" | "also" | "always" | "ask" | "both" | "but" | "cannot" | "change"
        | "command" | "database" | "directory" | "documents" | "error" | "every" | "execute" | "fetch" | "folder"
        | "function" | "generate" | "given" | "has" | "have" | "input" | "instead" | "into" | "last" | "limit" | "link"
        | "location" | "may" | "messages" | "need" | "never" | "next" | "note" | "open" | "operation" | "order"
        | "other" | "over" | "parameter" | "pass" | "post" | "prompt" | "provide" | "record" | "remove" | "report"
        | "requires" | "result" | "same" | "see" | "send" | "server" | "session" | "show" | "so" | "start" | "state"
        | "system" | "than" | "them" | "then" | "these" | "they" | "token" | "tools" | "user's" | "users" | "via"
        | "without" => Some(6e-5),
        _ => None,
    }
}
