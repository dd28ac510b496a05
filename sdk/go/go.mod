module wadmit.dev/wadmit

go 1.24
