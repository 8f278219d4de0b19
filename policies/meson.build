policies = files('default.json', 'debug.json')
