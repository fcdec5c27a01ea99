package channels

// Caption is a file's name and the alt text that the person gave it.
const Caption PartKind = "caption"
