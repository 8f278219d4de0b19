policies = files('default.json', 'build.json', 'debug.json')
