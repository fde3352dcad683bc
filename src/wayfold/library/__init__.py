"""What `import wayfold` gives."""
