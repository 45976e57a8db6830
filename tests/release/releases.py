"""Every release, by its commit, with the version that it calls itself."""

RELEASES = {
    "d96b60e0b51edeb2b7cd3c30a7710e1a974ce312": "0.1.0",
    "624f25373c4103d29d37b28a043491e03e53a6b6": "0.1.0",
}
