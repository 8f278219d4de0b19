policies = files('default.json', 'strict.json', 'build.json', 'debug.json')
