module teapot

go 1.24
