# The file that both languages read: a line with the format and a checksum, then JSON.

header_pattern <- "^mxmetrics-state ([0-9]{1,9}) ([0-9a-f]{32})\r?$"

# Far above what a state has, and far below what would overflow the parser's stack.
max_nesting <- 16

encode_doubles <- function(x) {
  text <- jsonlite::base64_enc(writeBin(row_major(x), raw(), size = 8, endian = "little"))
  gsub("\n", "", text, fixed = TRUE)
}

# NULL unless `text` is exactly what encode_doubles() writes.
decode_doubles <- function(text) {
  text <- unclass(text)
  if (grepl("[^A-Za-z0-9+/=]", text, useBytes = TRUE)) {
    return(NULL)
  }
  bytes <- tryCatch(jsonlite::base64_dec(text), error = function(error) raw())
  numbers <- readBin(bytes, "double", length(bytes) %/% 8, size = 8, endian = "little")
  if (identical(encode_doubles(numbers), text)) numbers
}

# Applies `convert` to the arguments and the state vectors of a dict and of its members.
map_values <- function(dict, convert) {
  if (!is.list(dict)) {
    return(dict)
  }
  for (key in intersect(names(windows), names(dict))) dict[key] <- list(convert(dict[[key]]))
  if (is.list(dict[["arguments"]])) dict$arguments <- lapply(dict[["arguments"]], convert)
  if (is.list(dict[["members"]])) dict$members <- lapply(dict[["members"]], map_values, convert)
  dict
}

# R hashes files only.
md5 <- function(bytes) {
  path <- tempfile(tmpdir = tempdir(check = TRUE))
  on.exit(unlink(path))
  writeBin(bytes, path)
  unname(tools::md5sum(path))
}

check_path <- function(path) {
  if (!is_string(path)) refuse("`path` must be one string, not ", shown(path), ".")
  path.expand(path)
}

write_state_file <- function(dict, path) {
  # Resolved, so that a link is written through and not replaced.
  path <- normalizePath(check_path(path), mustWork = FALSE)
  encoded <- map_values(dict, function(x) if (is.numeric(x)) encode_doubles(x) else x)
  json <- jsonlite::toJSON(encoded, auto_unbox = TRUE, null = "null", digits = NA)
  body <- charToRaw(paste0(enc2utf8(json), "\n"))
  bytes <- c(charToRaw(sprintf("mxmetrics-state %d %s\n", state_format, md5(body))), body)
  partial <- tempfile(".mxmetrics-", dirname(path))
  on.exit(unlink(partial))
  # R reports a full disk and a failed rename as warnings.
  problem <- tryCatch(
    {
      writeBin(bytes, partial)
      if (file.size(partial) != length(bytes) || !file.rename(partial, path)) "the write failed"
    },
    warning = conditionMessage,
    error = conditionMessage
  )
  if (!is.null(problem)) refuse_state("Cannot save the state to ", quoted(path), ": ", problem)
}

# NULL unless the bytes are UTF-8 text.
as_text <- function(bytes) {
  text <- if (!any(bytes == 0)) rawToChar(bytes)
  if (!is.null(text) && validUTF8(text)) `Encoding<-`(text, "UTF-8")
}

parse_body <- function(bytes) {
  text <- as_text(bytes)
  if (is.null(text)) stop("not text")
  outside_strings <- charToRaw(gsub("\"(?:[^\"\\\\]++|\\\\.)*+\"", "", text, perl = TRUE))
  depth <- cumsum((outside_strings %in% charToRaw("[{")) - (outside_strings %in% charToRaw("]}")))
  # The parser takes comments, which could hide brackets from this count.
  if (any(depth > max_nesting, outside_strings == charToRaw("/"))) stop("not a state")
  jsonlite::parse_json(text)
}

read_state_file <- function(path) {
  path <- check_path(path)
  refuse_file <- function(...) refuse_state("The file ", quoted(path), " ", ..., ".")
  if (!utils::file_test("-f", path) || file.access(path, 4) != 0) refuse_file("cannot be read")
  connection <- file(normalizePath(path), "rb", raw = TRUE)
  on.exit(close(connection))
  start <- readBin(connection, "raw", 64)
  end <- match(TRUE, start == charToRaw("\n"), nomatch = 1)
  header <- as_text(start[seq_len(end - 1)])
  if (!isTRUE(grepl(header_pattern, header))) refuse_file("is not a saved state, or is damaged")
  format <- as.integer(sub(header_pattern, "\\1", header))
  if (format != state_format) refuse_file("has format ", format, "; upgrade mxmetrics to read it")
  body <- c(start[-seq_len(end)], readBin(connection, "raw", file.size(path)))
  # Undoes the line ends of git and editors on Windows.
  returns <- grepRaw("\r\n", body, fixed = TRUE, all = TRUE)
  if (length(returns)) body <- body[-returns]
  if (md5(body) != sub(header_pattern, "\\2", header)) {
    refuse_file("is damaged: its checksum does not match")
  }
  unparsed <- function(condition) refuse_file("is damaged: it does not hold a state as JSON")
  dict <- tryCatch(parse_body(body), warning = unparsed, error = unparsed)
  map_values(dict, function(x) if (is_string(x)) structure(x, class = "mxmetrics_text") else x)
}
