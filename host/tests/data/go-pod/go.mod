// The test builds this in a GOPATH, where only the version of the language counts.
module example.com/go-pod

go 1.24
