// A plugin and its test as they were written against the first Go SDK.
package frozen

import (
	"context"
	"errors"
	"testing"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/wadmittest"
)

type Settings struct {
	Resource string `json:"resource"`
}

func (s *Settings) Needs() wadmit.Needs {
	return wadmit.Needs{
		Lookups:    []string{s.Resource},
		Kinds:      []wadmit.Kind{{APIVersion: "batch/v1", Kind: "Job"}},
		Registries: []wadmit.Registry{{Host: "m.io", AuthSecret: "pull"}},
	}
}

func (*Settings) Default(ctx context.Context, _ *Object) error {
	_, err := wadmit.RequestFromContext(ctx)
	return err
}

func (*Settings) ValidateCreate(context.Context, *Object) (wadmit.Warnings, error) {
	return nil, &wadmit.Denial{Message: "no", Code: 422}
}

type Object struct {
	Nodes int `json:"nodes"`
}

func admit(r *wadmit.Request, object *Object, settings *Settings) error {
	var nodes []any
	var one any
	lookup := r.Lookup()
	_, noImage := lookup.Image("m.io/a")
	_, noManifest := lookup.Manifest("m.io/a")
	_, noPlatforms := lookup.Platforms("")
	query := wadmit.Query{Resource: settings.Resource, Selector: "!a", FieldSelector: "kind=Node", Where: map[string]any{"/kind": []string{"Node"}}, Fields: []string{}}
	err := errors.Join(noImage, noManifest, noPlatforms, r.OldObject(&one), r.Get("/uid", &one), lookup.List(query, &nodes),
		lookup.Node("n", &one), lookup.Get("nodes", "", "n", &one), lookup.One(wadmit.Query{APIVersion: "v1", Kind: "Node"}, "n", &one))
	for owner := range lookup.Ancestors() {
		return lookup.Owner(owner, &one)
	}
	if r.Operation != wadmit.Create || r.DryRun || !errors.Is(lookup.Get("secrets", "a", "b", &one), wadmit.ErrNotGranted) {
		return wadmit.Denyf("%v", wadmit.Deny(r.Namespace+r.Name+r.SubResource+r.Kind.Kind+r.Resource.Resource))
	}
	r.Warn(r.UserInfo.Username)
	r.Audit("a", "b")
	r.Logf(wadmit.LevelInfo, "c")
	object.Nodes = len(nodes)
	return err
}

func TestItKeepsItsMeaning(t *testing.T) {
	wadmit.Register(admit)
	c := wadmittest.Case{
		Object: `{"other": 1}`, Settings: Settings{"nodes"}, Request: `{"userInfo": {"username": "u"}}`,
		Cluster: []any{`{"kind": "Node", "metadata": {"name": "n"}}`},
		Images:  map[string]wadmit.Image{"m.io/a": {Digest: "sha256:1", Platforms: []string{"linux/amd64"}}},
		Misses:  map[string]wadmit.Miss{"secrets": wadmit.ErrNotGranted},
	}
	o := wadmittest.Run(t, admit, c)
	if !o.Allowed || o.Object.Nodes != 1 || o.JSON+o.Warnings[0]+o.Audit["a"]+o.Logs[0]+o.Error != `{"nodes":1,"other":1}ubc` {
		t.Errorf("%+v", o)
	}
	if o := wadmittest.RunOnce(t, wadmit.Defaulter((*Settings).Default), c); !o.Allowed || o.Patch != "" {
		t.Errorf("%+v", o)
	}
	if o := wadmittest.Run(t, wadmit.Validator((*Settings).ValidateCreate, nil, nil), c); o.Denial.Code != 422 {
		t.Errorf("%+v", o)
	}
	if wadmittest.Load(admit, `{"other": 1}`) == nil {
		t.Error("an unknown key was accepted")
	}
}
