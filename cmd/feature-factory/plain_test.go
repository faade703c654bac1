package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// No linter finds a header such as `if r.Reason = ""; r.Done {`, whose statement is easily taken for part of the test.
func TestAnIfHeaderHoldsOnlyWhatItsConditionTests(t *testing.T) {
	t.Parallel()
	positions := token.NewFileSet()
	checkFile := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.IfStmt); ok && s.Init != nil && !testsWhatItSets(s) {
				t.Errorf("%s: put the statement of this header on a line of its own", positions.Position(s.Pos()))
			}
		}
		return nil
	}
	for _, layer := range layers {
		if err := filepath.WalkDir(filepath.Join("../..", layer), checkFile); err != nil {
			t.Fatal(err)
		}
	}
}

// testsWhatItSets reports whether the header assigns to a variable or a field that the condition reads.
func testsWhatItSets(s *ast.IfStmt) bool {
	assignment, ok := s.Init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	read := map[string]bool{}
	for node := range ast.Preorder(s.Cond) {
		if name, ok := node.(*ast.Ident); ok {
			read[name.Name] = true
		}
	}
	for _, target := range assignment.Lhs {
		if field, ok := target.(*ast.SelectorExpr); ok {
			target = field.Sel
		}
		if name, ok := target.(*ast.Ident); ok && read[name.Name] {
			return true
		}
	}
	return false
}
