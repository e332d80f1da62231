// The two encodings that a file of saved state uses beside JSON.
#ifndef MXM_ENCODING_H_
#define MXM_ENCODING_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxm {

// In lower-case hexadecimal.
std::string md5(std::string_view bytes);

// Base64 of little-endian float64, which keeps every bit. Nothing if `text` is anything else.
std::string to_base64(const std::vector<double>& numbers);
std::optional<std::vector<double>> from_base64(std::string_view text);

}  // namespace mxm

#endif  // MXM_ENCODING_H_
