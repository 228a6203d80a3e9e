PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE cases (
    id TEXT PRIMARY KEY,             -- that of the run it was drafted from
    state TEXT NOT NULL,             -- draft, confirmed or discarded
    user_id TEXT NOT NULL,
    question TEXT NOT NULL,          -- a digest of what was asked, so that a repeated request is drafted once
    changed DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO cases VALUES('663e78b84de8e37e73592','confirmed','u1','e7bf56c97ddf9fb3c1b0f40cbc9c6494',1798695990.4880099296,'{"id":"663e78b84de8e37e73592","state":"confirmed","mark":"good","by":"command line","note":"","user":"u1","changed":1798695990.4879594,"case":{"request":"A-17 到哪了？ My password is ***","calls":[{"skill":"order","arguments":{"order_id":"A-17"},"result":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}},{"skill":"login","arguments":{"password":{"$any":true}},"result":8}],"id":"663e78b84de8e37e73592","user":"u1"}}');
CREATE TABLE evals (
    id TEXT PRIMARY KEY,             -- sorts by time
    fingerprint TEXT NOT NULL,       -- of all that decides its results: an unfinished one with the same is resumed
    owner TEXT,                      -- the process that is running it
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    data TEXT NOT NULL
, claim TEXT);
INSERT INTO evals VALUES('663e78b89c906594b','e15e457a67e29b1074f605259dd71d0f',NULL,1798695989.9220666885,1798695990.0115556716,'{"models":["scripted"],"cases":3,"total":3,"verdicts":[{"skill":"order","version":"1.0.0","model":"scripted","passed":false,"reason":"1 of 3 cases, and the pass mark is 80%"}],"tallies":[{"model":"scripted","passed":{"count":1,"total":3,"value":0.3333333333333333,"low":0.0615,"high":0.7923},"errors":0,"not_run":0}],"$templates":{"verdicts":{"0":{"reason":["{count} of {total} cases, and the pass mark is {pass_mark:.0%}",1,1,3]}}}}',NULL);
CREATE TABLE eval_trials (
    eval TEXT NOT NULL,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (eval, model, position)
);
INSERT INTO eval_trials VALUES('663e78b89c906594b','scripted',0,'{"case":"de590634","case_digest":"ee7e83c257c80467bc521339b86d850d","request":"Where is A-1?","order":0,"repeat":0,"hand":["login","order","pay_back"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":[],"refusal":null,"turn":0,"writes":false,"harmless":false,"stopped_by_rule":false}],"answer":"Here.","judgements":[],"marks":{"passed":true,"in_hand":true,"chosen":true,"arguments":true,"invented":false,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":true,"in_hand":true,"chosen":true,"arguments":true,"invented":false,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null}}],"confusion":[["order","order"]],"faults":[],"error":null,"could_not_run":false,"lacks_grants":[],"usage":{"input_tokens":489,"output_tokens":18,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"seconds":0.008639335632324219}');
INSERT INTO eval_trials VALUES('663e78b89c906594b','scripted',1,'{"case":"430b8dfa","case_digest":"f3ef2932e656cd1361c1a3c2869d301c","request":"Where is A-2?","order":0,"repeat":0,"hand":["login","order","pay_back"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":["order_id"],"refusal":null,"turn":0,"writes":false,"harmless":false,"stopped_by_rule":false}],"answer":"Here.","judgements":[],"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null}}],"confusion":[["order","order"]],"faults":["order.order_id: expected \"A-2\", got \"A-1\""],"error":null,"could_not_run":false,"lacks_grants":[],"usage":{"input_tokens":489,"output_tokens":18,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"seconds":0.0024526119232177734,"$templates":{"faults":{"0":["{skill}.{name}: expected {wanted}, got {value}",5,8,5,5]}}}');
INSERT INTO eval_trials VALUES('663e78b89c906594b','scripted',2,'{"case":"d62dc935","case_digest":"820e59c0b4d54cbcd564f74374a02494","request":"Where is A-3?","order":0,"repeat":0,"hand":["login","order","pay_back"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":["order_id"],"refusal":null,"turn":0,"writes":false,"harmless":false,"stopped_by_rule":false}],"answer":"Here.","judgements":[],"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null,"paused":null,"answer":null,"state":null,"judged":null}}],"confusion":[["order","order"]],"faults":["order.order_id: expected \"A-3\", got \"A-1\""],"error":null,"could_not_run":false,"lacks_grants":[],"usage":{"input_tokens":489,"output_tokens":18,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"seconds":0.002361774444580078,"$templates":{"faults":{"0":["{skill}.{name}: expected {wanted}, got {value}",5,8,5,5]}}}');
CREATE TABLE eval_scores (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    prompt_version TEXT NOT NULL,
    model TEXT NOT NULL,
    eval TEXT NOT NULL,
    passed INTEGER NOT NULL,
    cases INTEGER NOT NULL,
    PRIMARY KEY (skill, version, prompt_version, model, eval)
);
INSERT INTO eval_scores VALUES('order','1.0.0','','scripted','663e78b89c906594b',1,3);
INSERT INTO eval_scores VALUES('system_prompt','','','scripted','663e78b89c906594b',1,3);
CREATE TABLE uncollected (           -- runs that an MCP client was told to come back for
    fingerprint TEXT PRIMARY KEY,    -- of the user, the skill and the arguments
    run TEXT NOT NULL
);
CREATE TABLE meta (
    format INTEGER NOT NULL,
    identity TEXT NOT NULL,
    revision BIGINT NOT NULL,        -- raised by every change that the search index must follow
    skills_revision BIGINT NOT NULL  -- the last of those that changed a skill
, release_name TEXT, terms_indexed BIGINT NOT NULL DEFAULT 0, terms_erased INTEGER NOT NULL DEFAULT 0);
INSERT INTO meta VALUES(2,'5b6b7d715c251356',3,3,'first',0,0);
CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    version TEXT,                    -- the active one, or NULL
    enabled INTEGER NOT NULL,
    held INTEGER NOT NULL,           -- a rollback is in force
    card TEXT NOT NULL,              -- what decides who may be offered the active version
    revision BIGINT NOT NULL
);
INSERT INTO skills VALUES('pay_back','1.0.0',1,0,'{}',1);
INSERT INTO skills VALUES('give_back','1.0.0',1,0,'{"uses":["order","refund"]}',1);
INSERT INTO skills VALUES('login','1.0.0',1,1,'{}',3);
INSERT INTO skills VALUES('order','1.0.0',1,0,'{}',1);
INSERT INTO skills VALUES('refund','1.0.0',1,0,'{"permissions":["refunds"]}',1);
CREATE TABLE versions (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    position INTEGER NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,             -- released, rolled_back, review or draft
    added DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (skill, version)
);
INSERT INTO versions VALUES('pay_back','1.0.0',0,'b772afc8dab10412994b16ab9598b683','released',1798695989.5798203945,'{"id":"pay_back","description":"Pay money back to a card.","version":"1.0.0","body":{"entry":"cards.py:pay_back"},"input_schema":{"type":"object","properties":{}},"output_schema":{"type":"string"},"files":{"cards.py":"b06f87a5765ebe340cc7ae18502ab73a"},"origin":{"file":"/shop/skills/cards.py","lines":{"":3},"digest":"b06f87a5765ebe340cc7ae18502ab73a"}}');
INSERT INTO versions VALUES('give_back','1.0.0',0,'014289abe848d9d146c82bf3e0e614a8','released',1798695989.5810782908,'{"id":"give_back","description":"Runs the give_back workflow. It calls order, refund.","version":"1.0.0","kind":"workflow","body":{"steps":[{"kind":"skill","at":"steps.0","skill":"order","output_var":"found"},{"kind":"skill","at":"steps.1","skill":"refund","input":{"order_id":"${found.id}"}}]},"input_schema":{"type":"object","properties":{"order_id":{"type":"string","trim":true}},"required":["order_id"]},"uses":["order","refund"],"origin":{"file":"/shop/skills/give_back.yaml","lines":{"":1,"id":2,"input_schema":3,"input_schema.order_id":4,"input_schema.order_id.type":4,"steps":5,"steps.0":6,"steps.0.skill":6,"steps.0.output_var":6,"steps.1":7,"steps.1.skill":7,"steps.1.input":7,"steps.1.input.order_id":7},"digest":"dfb931225ba74e962549f78d58687599"}}');
INSERT INTO versions VALUES('login','1.0.0',0,'e4e25e4b54dba58434500e88896b066a','released',1798695989.5812349319,'{"id":"login","description":"Sign in.","version":"1.0.0","body":{"entry":"login.py:login"},"input_schema":{"type":"object","properties":{"password":{"type":"string","secret":true}},"required":["password"]},"files":{"login.py":"eb37cce44d9401c9f6372a1ac020fefb"},"origin":{"file":"/shop/skills/login.yaml","lines":{"":1,"id":2,"description":3,"input_schema":4,"input_schema.password":5,"input_schema.password.type":5,"input_schema.password.secret":5,"entry":6},"digest":"1e242e3f78f7734dbc5eb4ef60db4359"}}');
INSERT INTO versions VALUES('order','1.0.0',0,'f929232bdf8d89e3aa9d6ce3cc3719d6','released',1798695989.5815460681,'{"id":"order","description":"查询订单。","version":"1.0.0","body":{"entry":"shop.py:order"},"input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]},"output_schema":{"type":"object"},"effect":"read","files":{"shop.py":"dae9fa05077145daa511884eb76a4dae"},"origin":{"file":"/shop/skills/shop.py","lines":{"":3},"digest":"dae9fa05077145daa511884eb76a4dae"}}');
INSERT INTO versions VALUES('refund','1.0.0',0,'3eee0b20bc2e0c7dc746f164a0d0646d','released',1798695989.5817995072,'{"id":"refund","description":"Refund an order.","version":"1.0.0","body":{"entry":"shop.py:refund"},"input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]},"output_schema":{"type":"string"},"permissions":["refunds"],"approval":true,"files":{"shop.py":"dae9fa05077145daa511884eb76a4dae"},"origin":{"file":"/shop/skills/shop.py","lines":{"":8},"digest":"dae9fa05077145daa511884eb76a4dae"}}');
INSERT INTO versions VALUES('login','1.0.1',1,'368f5b936cd2426baa5e4dbca2109d9f','rolled_back',1798695989.5970652104,'{"id":"login","description":"Sign in.","version":"1.0.1","body":{"entry":"login.py:login"},"input_schema":{"type":"object","properties":{"password":{"type":"string","secret":true}},"required":["password"]},"files":{"login.py":"94098f629c9ad1e16630c5267397be5b"},"origin":{"file":"/shop/skills/login.yaml","lines":{"":1,"id":2,"description":3,"input_schema":4,"input_schema.password":5,"input_schema.password.type":5,"input_schema.password.secret":5,"entry":6},"digest":"1e242e3f78f7734dbc5eb4ef60db4359"}}');
CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content BLOB NOT NULL
, encrypted TEXT);
INSERT INTO blobs VALUES('b06f87a5765ebe340cc7ae18502ab73a',X'66726f6d20736b696c6c6465636b20696d706f727420436f6e746578742c204e65656473496e7075742c20736b696c6c0a0a40736b696c6c0a646566207061795f6261636b286374783a20436f6e7465787429202d3e207374723a0a20202020222222506179206d6f6e6579206261636b20746f206120636172642e2222220a20202020696620226361726422206e6f7420696e206374782e616e73776572733a0a20202020202020207261697365204e65656473496e707574282263617264222c2022e98080e588b0e593aae5bca0e58da1efbc9f222c2063686f696365733d5b2256697361222c2022416d6578225d290a2020202072657475726e2066227b6374782e76616c7565735b2774656e616e74275d7d207061696420746f207b6374782e616e73776572735b2763617264275d7d220a',NULL);
INSERT INTO blobs VALUES('eb37cce44d9401c9f6372a1ac020fefb',X'646566206c6f67696e2870617373776f7264293a0a2020202072657475726e206c656e2870617373776f7264290a',NULL);
INSERT INTO blobs VALUES('dae9fa05077145daa511884eb76a4dae',X'66726f6d20736b696c6c6465636b20696d706f727420736b696c6c0a0a40736b696c6c286566666563743d227265616422290a646566206f72646572286f726465725f69643a2073747229202d3e20646963743a0a20202020222222e69fa5e8afa2e8aea2e58d95e380822222220a2020202072657475726e207b226964223a206f726465725f69642c20227374617465223a2022e5b7b2e58f91e8b4a7222c20227363616e73223a206c6973742872616e67652831303029297d0a0a40736b696c6c28617070726f76616c3d547275652c207065726d697373696f6e733d5b22726566756e6473225d290a64656620726566756e64286f726465725f69643a2073747229202d3e207374723a0a20202020222222526566756e6420616e206f726465722e2222220a2020202072657475726e206622726566756e646564207b6f726465725f69647d220a',NULL);
INSERT INTO blobs VALUES('94098f629c9ad1e16630c5267397be5b',X'646566206c6f67696e2870617373776f7264293a0a2020202072657475726e202d310a',NULL);
CREATE TABLE verdicts (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    passed INTEGER NOT NULL,
    PRIMARY KEY (model, skill, version)
);
INSERT INTO verdicts VALUES('scripted','order','1.0.0',0);
CREATE TABLE hints (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    skill TEXT NOT NULL,
    source TEXT NOT NULL,            -- log or model
    request TEXT NOT NULL,
    added DOUBLE PRECISION NOT NULL
, run TEXT);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);
INSERT INTO audit VALUES(1,1798695989.5804231166,'','add','pay_back','1.0.0');
INSERT INTO audit VALUES(2,1798695989.5811648369,'','add','give_back','1.0.0');
INSERT INTO audit VALUES(3,1798695989.5813884734,'','add','login','1.0.0');
INSERT INTO audit VALUES(4,1798695989.5817303657,'','add','order','1.0.0');
INSERT INTO audit VALUES(5,1798695989.5818493365,'','add','refund','1.0.0');
INSERT INTO audit VALUES(6,1798695989.5848801135,'','release','first','e2ccc95d8e27e4c0af75f49ba8123f90');
INSERT INTO audit VALUES(7,1798695989.5972926617,'','add','login','1.0.1');
INSERT INTO audit VALUES(8,1798695989.5988621711,'','rollback','login','1.0.0');
INSERT INTO audit VALUES(9,1798695991.0461921692,'command line','create token','9b34ca5f9e6b','u1: call');
CREATE TABLE runs (
    id TEXT PRIMARY KEY,             -- sorts by time
    user_id TEXT NOT NULL,
    session_id TEXT,
    status TEXT NOT NULL,
    owner TEXT,                      -- the process that is driving it
    cancel_requested INTEGER NOT NULL,  -- 0, 1 by its user, or 2 by an operator
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    usage TEXT NOT NULL,
    spec TEXT NOT NULL,
    ending TEXT
, heading TEXT, appended_as TEXT, release_name TEXT);
INSERT INTO runs VALUES('663e78b84de8e37e73592','u1','s1','done',NULL,0,1798695989.601145029,0.18367862701416015625,'{"input_tokens":729,"output_tokens":38,"cached_tokens":0,"cache_write_tokens":0,"cost":null}',replace('{"id":"663e78b84de8e37e73592","kind":"ask","request":"A-17 到哪了？ My password is ***","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900.0,"result_tokens":50,"preview_tokens":30,"history_tokens":24000},"user":"u1","session":"s1","model":"scripted"}\n096173fd:FtvEgwYjEYMCOaiAF5PZe/0MHLeJYzG+TmM99ik7FrojEduz08wF0iyua1dCQC4vM2Yoj5uZis63BV3Tl/ZUc+oVg0mQxBaLrnDDp6bhcJuTWXo+PTTMZvgVld0LhLOtHhirxqBwQQhVHkFVKr98jp8PT14Il86yNsO+7kot64lyfMIdhxmoXxF9KpJgbZLcb4sd7edOd8wDey15iBT1rU3EheTwsN8lfzCJw9HpmVLY/MTwqnjjFv9+cTW5GSYS8z5RM6YQhUIPwnju9p0iRjwXP//6PDm2uoQA1UiupeN5goKSlNTSvmaqslKu6c8E1hTICMvkw+zQb7Bb/QOVcPgtHxbWv+kGRsFF5ZW0BU92XsgnqhbjoFuBxkI/N2jHJHQ424GJQZ5OqVzNHdwp0g5Oi8M1RJFsZTyxZfP/TPLjiztVVq1i7gEuliKUoANeOjbWaBUU74NDVoWESrOJQ/ARl71eDEeI','\n',char(10)),'{"status":"done","output":"已发货。"}',NULL,NULL,'first');
INSERT INTO runs VALUES('663e78b87d8879abc2281','',NULL,'paused',NULL,0,1798695989.7951023578,0.017059803009033203125,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78b87d8879abc2281","kind":"call","request":"give_back","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"order_id":"A-17"},"grants":["refunds"],"model":"local"}','{"status":"paused"}','{"id":"663e78b87d8879abc2281","kind":"call","request":"give_back","model":"local"}',NULL,'first');
INSERT INTO runs VALUES('663e78b88296724fdcd34','u2','staff','done',NULL,0,1798695989.8164005279,0.002461910247802734375,'{"input_tokens":278,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78b88296724fdcd34","kind":"ask","request":"这是收据。","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"user":"u2","session":"staff","model":"scripted","attachments":[{"reference":"attachment://09350f7056d29966","name":"receipt.txt","mime_type":"text/plain","bytes":9}]}','{"status":"done","output":"收到。"}',NULL,NULL,'first');
INSERT INTO runs VALUES('663e78b88f70901004944','u2','staff','done',NULL,0,1798695989.8685631752,0.0,'{}','{"id":"663e78b88f70901004944","kind":"message","request":"A damaged teapot.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"user":"u2","session":"staff"}','{"status":"done"}',NULL,'note',NULL);
INSERT INTO runs VALUES('663e78b88fac512f50ff6','u2','staff','done',NULL,0,1798695989.8692688942,0.0,'{}','{"id":"663e78b88fac512f50ff6","kind":"message","request":"We will send another.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"user":"u2","session":"staff"}','{"status":"done"}',NULL,'assistant',NULL);
INSERT INTO runs VALUES('663e78b8908012e9e1715','u2','card','paused',NULL,0,1798695989.8740787506,0.014762639999389648437,'{"input_tokens":199,"output_tokens":11,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78b8908012e9e1715","kind":"ask","request":"退了吧","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"user":"u2","session":"card","model":"scripted","context":{"tenant":"cn"}}','{"status":"paused"}',NULL,NULL,'first');
CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, key)
);
INSERT INTO steps VALUES(1,'663e78b84de8e37e73592','recall','recall',1798695989.6074802874,0.0002462863922119140625,'{}');
INSERT INTO steps VALUES(2,'663e78b84de8e37e73592','select','select',1798695989.6077761649,0.08871364593505859375,'{"skills":[{"skill":"login","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"order","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay_back","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"private_warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]}},"warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]},"private_warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]}}}');
INSERT INTO steps VALUES(3,'663e78b84de8e37e73592','turn/0/model','model',1798695989.6965808867,0.00743389129638671875,replace('{"type":"assistant","calls":[{"id":"call_1","name":"order","arguments":"{\"orderId\": \"A-17\",}","echo":"{\"orderId\":\"A-17\"}"},{"id":"call_2","name":"login","arguments":"{\"password\":\"***\"}"}],"usage":{"input_tokens":207,"output_tokens":33,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"}\n096173fd:QZ/+s1m/8LrS+D/55DJFgNWQbOwqE6NOPnTytLRmETyxi8zP0Bq5K1x/jzwF3kIlu4QFAAGfwOvyHX46Hc2V4jtvZxhW2rK80yBpKsi9CjxKrEcpxnSKvPgPzq9aNsuErgkHwqEgWLMhsuZFr89QhMMXJN+M7Pqvn7cI1ljgqZGfe01+ODKr1+oAklPfSwOJLNMBjZ6FQoR7MvDtqazJLwz5eHXTl4vCtxP+xXiiEMV8G50jujt8yYhk6UVuHaMTIL8LOx0+OjuEMp7dffba/gN3e0u0zUUX5qETNcH8xIWguz2o6a0EFbh/C9vQldfc7voEDq24h2WB4TtnmEfZ+Vd3enJOS8SCx3bFYeAWt/BqXI9rbeSoky4JAIG5/+i9SWZh4ImKwr25xfatwbjoaWWNtbpWtA3XcbYAg458UY/sYMFxK/VqQ7aKp82oZnmRfcwO9+GBjbDbAiexAqalFFpt4LYH076CHfdZGQ+nd4iwNaPPVrVjtw6hlwcw8vCaRyIJV0H0//f1vgKB277sCE6edR7s/WZA/9RWqs3l7Gs0wM/POgn57w==','\n',char(10)));
INSERT INTO steps VALUES(4,'663e78b84de8e37e73592','turn/0/call/0/prepare','prepare',1798695989.7041296958,0.002716064453125,'{"skill":"order","version":"1.0.0","call_id":"call_1","arguments":{"order_id":"A-17"},"repairs":["removed a trailing comma","order_id: read the key \"orderId\" as \"order_id\""],"sources":{"order_id":"user"},"$templates":{"repairs":{"0":["removed a trailing comma"],"1":["{field}: {repair}",8,["read the key {name} as {meant}",9,10]]}}}');
INSERT INTO steps VALUES(5,'663e78b84de8e37e73592','turn/0/call/0/invoke.0','invoke',1798695989.7069132327,0.0047099590301513671875,'{"value":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}}');
INSERT INTO steps VALUES(6,'663e78b84de8e37e73592','turn/0/call/0/shorten','shorten',1798695989.7123367786,0.0002710819244384765625,'{"content":"{\"ok\":true,\"result\":{\"preview\":{\"id\":\"A-17\",\"state\":\"已发货\",\"…\":\"1 more keys\"},\"reference\":\"result://f37b1c9e3a303fe0\",\"note\":\"Left out: the last 1 of the 3 keys of $. Use read_result from page 1 or with `search`, or pass the reference as a skill''s argument to give it the whole value.\"}}","note":"shortened from about 90 tokens to 74: a preview","reference":"result://f37b1c9e3a303fe0","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"$templates":{"note":["shortened from about {tokens} tokens to {kept}: {how}",2,2,["a preview"]]}}');
INSERT INTO steps VALUES(7,'663e78b84de8e37e73592','turn/0/call/1/prepare','prepare',1798695989.712660551,0.00108623504638671875,replace('{"skill":"login","version":"1.0.0","effect":"write","call_id":"call_2","arguments":{"password":"***"},"sources":{"password":"user"},"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"private_warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"secrets":["***"],"approvers":{},"$templates":{"warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]},"private_warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]}}}\n096173fd:PeUTMm1m1iju/V6tkP/ytMCYK5PeZKm21Y+5atseXsMUvK0eGDIS+TUBlVYATp4aXdsOqslaYpy18BOfAUb0ijrv9700afvVYw9j99sDybkCxXELRO6Ut/tLmpRZW+1uh+GDM+RDjcnKLIOho6fT7MlnwNfi3e/5HzrP5dZSFPxD+8EW/8lDR/AJWsEXasJIGy6vc3/6iYoRvKbyhmOB7OEbvBjnSJxhzPogqsMqWiTTnwhk7QzZGqVl4MW851ieQ3J7CnXz0GbjQGEBq7E9wMzGOrArP8MDvq1AWEHXMptvLkrv6/HTXo1FqbmgQYqGxsAI5WqlkhFLOByes3TQqaTwbT4euNB4KpThHA9VTmykScurLfbIOVON1LtMtGQuIDUZCTzOabL4b4iRVC3LbYYJIcj44A2SWhAOdBNU6COHiuGW5r3sGsZHk1msfFX3BOlPM3v9EuwVzh7JPRJbPCvvEzB1FS63oxHHFk9goixJAcvj0Eeh91oK+lnkPrOs5hIx2djkEcLzaoqGw7Vv5e+UJOXdxAOHjxVS3EzclEjyH2gGzVCLvlGp+Jw6vA08aPksKcNvhPD81WXdHIIUcTuix4t1P8bqPWd8gZiVx9LiA9plxuHFs9cOIggkfLzQeiAcvvPG3mTE6Q2tTb8dEGV4eDfW4wXq8lq/M5c5jo4YKCTXPNJ87943QPXcsoB26Y1dMRNIS2g+x4lgq55Sn9adsdAIJg21epdw+vKI6MzB4zE7HhrDUw0roAos0OzzpXyVMV8PFhwWg7JQWAvGw9GO38cdACPPD9gtKiVrnq3RznoKFtcpfCSs/bpOssnX11dRMi+oh0pjYSfDkOi6VH9/jtCE8KpmBDm0ndxempbqNaR0RpuNGIRxJ5qHk+Kza1ZAtxrkwvTWuHECxYjXrIoN3f1YgSxt6iqFrohS5WXY4bZlBgd3ftFXhGo2TwR8d374LNZ9H1nz3CVLUbgRmITy59P4RGBvzNo+uyM3zLzgrL+YxIgs7nPPZgw+Khn7OeyjDv3FRnsPN3+jLblCZcRSRMHi8iXRp1A+XSzmla7RBU74ZBJJE7VkBreoheE9/VNlN9HCgonBwnLuWYKWvhupG7BN7/vvSgmwAHNd2LHC4W8XdTFCnwclshEuRJ5UDXhQp+wbG3HH+7LXlDhaJduzjmYsaPUywmVtSAMLf2nXlJh+QY4Ngy46mxA+TIQp2G64zgpDvNl7E6hH53ZQmejI/vjGjDXd3nfeB0hm9W7znog/DoS6q7J6KWDmA78sVLGj7JM+sYRoK8x6/sqtXzcYtEhDNfNJ23/plpstGRMqihd0hNBe4I0fBt5G92Mxwm6kdECIKn3rZSZZkDwtIW5FhGgsYFmujCpfPcS/lMwsCPTL61x4H3k19oQqznXFKcZ95eglUiI=','\n',char(10)));
INSERT INTO steps VALUES(8,'663e78b84de8e37e73592','turn/0/call/1/invoke.0','invoke',1798695989.7138180732,0.068686008453369140625,'{"value":8}');
INSERT INTO steps VALUES(9,'663e78b84de8e37e73592','turn/1/model','model',1798695989.7835798263,0.001058101654052734375,'{"type":"assistant","text":"已发货。","usage":{"input_tokens":522,"output_tokens":5,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"e8efbeb8576508c99ecbb0dceddf96c1/0"}');
INSERT INTO steps VALUES(10,'663e78b87d8879abc2281','call/prepare','prepare',1798695989.7957644462,0.0009562969207763671875,'{"skill":"give_back","version":"1.0.0","kind":"workflow","effect":"write","arguments":{"order_id":"A-17"},"fingerprint":"8b2454ee467d027f84e13e57b7e6ffdc"}');
INSERT INTO steps VALUES(11,'663e78b87d8879abc2281','call/authorise.0','authorise',1798695989.7967584133,0.0007932186126708984375,'null');
INSERT INTO steps VALUES(12,'663e78b87d8879abc2281','call/describe.0','describe',1798695989.798962593,2.21729278564453125e-05,'{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]}');
INSERT INTO steps VALUES(13,'663e78b87d8879abc2281','call/step/0/prepare','prepare',1798695989.7990119457,0.000188350677490234375,'{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-17"}}');
INSERT INTO steps VALUES(14,'663e78b87d8879abc2281','call/step/0/invoke.0','invoke',1798695989.7992236614,0.002852916717529296875,'{"value":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}}');
INSERT INTO steps VALUES(15,'663e78b87d8879abc2281','call/step/1/prepare','prepare',1798695989.8024945258,0.0006797313690185546875,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"order_id":"A-17"},"fingerprint":"7816ca31beab62451176fda0191d4566"}');
INSERT INTO steps VALUES(16,'663e78b88296724fdcd34','recall','recall',1798695989.8171441554,7.51018524169921875e-05,'{}');
INSERT INTO steps VALUES(17,'663e78b88296724fdcd34','select','select',1798695989.8172402382,0.000684261322021484375,'{"skills":[{"skill":"login","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"order","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay_back","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"private_warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]}},"warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]},"private_warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]}}}');
INSERT INTO steps VALUES(18,'663e78b88296724fdcd34','turn/0/model','model',1798695989.8179676533,0.000799655914306640625,'{"type":"assistant","text":"收到。","usage":{"input_tokens":278,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"}');
INSERT INTO steps VALUES(19,'663e78b8908012e9e1715','recall','recall',1798695989.8746824265,6.98566436767578125e-05,'{}');
INSERT INTO steps VALUES(20,'663e78b8908012e9e1715','select','select',1798695989.8747725486,0.000523090362548828125,'{"skills":[{"skill":"login","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"order","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay_back","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"private_warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in effect until you add a fixed version or `skilldeck activate` one."],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]}},"warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]},"private_warnings":{"0":["{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",["{skill}: the source files differ from the active version {version} ({changed}).",5,5,8]]}}}');
INSERT INTO steps VALUES(21,'663e78b8908012e9e1715','turn/0/model','model',1798695989.8753297329,0.0004961490631103515625,'{"type":"assistant","calls":[{"id":"call_1","name":"pay_back","arguments":"{}"}],"usage":{"input_tokens":199,"output_tokens":11,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"}');
INSERT INTO steps VALUES(22,'663e78b8908012e9e1715','turn/0/call/0/prepare','prepare',1798695989.8758742809,0.0005066394805908203125,'{"skill":"pay_back","version":"1.0.0","effect":"write","call_id":"call_1","fingerprint":"91080d38709992769c1cb8867a949520"}');
INSERT INTO steps VALUES(23,'663e78b8908012e9e1715','turn/0/call/0/invoke.0','invoke',1798695989.876402378,0.01122951507568359375,'{"asks":{"reason":"input","text":"退到哪张卡？","name":"card","choices":["Visa","Amex"]}}');
CREATE TABLE approvals (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    reason TEXT NOT NULL,
    asked DOUBLE PRECISION NOT NULL,
    prepared TEXT NOT NULL,
    decision TEXT, fingerprint TEXT NOT NULL DEFAULT '', request TEXT NOT NULL DEFAULT '', origin TEXT NOT NULL DEFAULT '', earlier TEXT NOT NULL DEFAULT '[]', question TEXT, expires DOUBLE PRECISION, decided DOUBLE PRECISION,
    PRIMARY KEY (run, key)
);
INSERT INTO approvals VALUES('663e78b87d8879abc2281','call/step/1/approve','approval',1798695989.8113429545,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"order_id":"A-17"},"fingerprint":"7816ca31beab62451176fda0191d4566"}',NULL,'7816ca31beab62451176fda0191d4566','663e78b87d8879abc2281','663e78b87d8879abc2281/call','[]','{"reason":"approval","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78b8908012e9e1715','turn/0/call/0/answer.0','input',1798695989.8885457515,'{"skill":"pay_back","version":"1.0.0","effect":"write","call_id":"call_1","fingerprint":"91080d38709992769c1cb8867a949520"}',NULL,'91080d38709992769c1cb8867a949520','663e78b8908012e9e1715','663e78b8908012e9e1715/turn/0/call/0','[]','{"reason":"input","text":"退到哪张卡？","name":"card","choices":["Visa","Amex"],"expires_in":86400,"language":"zh"}',1798782389.8885457515,NULL);
CREATE TABLE exchanges (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,             -- of the user and the session
    run TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
, first_recalled BIGINT NOT NULL DEFAULT 0, continued_after INTEGER);
INSERT INTO exchanges VALUES(1,'aee37656ea72556c6ae708e3401ef7e2','663e78b84de8e37e73592',replace('{"type":"remember","conversation":{"messages":[{"type":"user","text":"A-17 到哪了？ My password is ***"},{"type":"assistant","calls":[{"id":"call_1","name":"order","arguments":"{\"orderId\": \"A-17\",}","echo":"{\"orderId\":\"A-17\"}"},{"id":"call_2","name":"login","arguments":"{\"password\":\"***\"}"}],"usage":{"input_tokens":207,"output_tokens":33,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"},{"type":"result","call_id":"call_1","name":"order","content":"{\"ok\":true,\"result\":{\"preview\":{\"id\":\"A-17\",\"state\":\"已发货\",\"…\":\"1 more keys\"},\"reference\":\"result://f37b1c9e3a303fe0\",\"note\":\"Left out: the last 1 of the 3 keys of $. Use read_result from page 1 or with `search`, or pass the reference as a skill''s argument to give it the whole value.\"}}","shortened":true},{"type":"result","call_id":"call_2","name":"login","content":"{\"ok\":true,\"result\":8}"},{"type":"assistant","text":"已发货。","usage":{"input_tokens":522,"output_tokens":5,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"e8efbeb8576508c99ecbb0dceddf96c1/0"}],"earlier":{"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}}},"hand":["login","order","pay_back"]}\n096173fd:K2HrCfrhTWhtJlmtRWkyWSX7SPf/GLrA+pQPVHS8OlnVkAOm/LF5odaMikv00gBOk9pcE8HqoQezQdiiDLOY4Sbbpm2MKKk0Jt4v8dOHWlOrOx5eghqn7TBfi6NwwWfCiRM4rYzEcRImdviKZI6lT/apHG908E4xqenEmVPguyUMvebAD1Fi8epwyw7taEB0QUYte/5KoX7OLslJ7r0OISLP+voC1a0CH2xH5f/cnLhl95FOjIWgJH1G7fuS+RNM9BbBGpZoo6nZ+KA7zXGZ4fOl2GyAPlZ8waeyOpctsTCv2Ub0ErsX02WAOzBh8F8cSXnterrB6dR6ujPpc7pRGgPLQrOnkay06D799vJDGkXlVNn+uau2tn/oLw1j4U0nKAbUEFdhRlqIdasn4Ox7UiQCvZNMSOJgsciHNXJJnJ8796NK1YInrsas94jjI9Tx7iwsrwa475+HSWmumjoM7gkwNGfospHo3ew6Q/E1DJ5uCR+0KMsE43kpXhUN7NVKQZD8jV5ryPUQdRhjoiU1H2Vwj8zeHjqLBa+Zn//6GsZ0NnE8e2VN+8Jey8bZohyEHfLSYHZK08P9pSZ0W4q6ue95xNXkd4hGyimDfl/0GYAjIwOQ/CVnQIAP27UmyM/RhWZmFKEzCHbnMkWtTxau5/slvdifwdwfLCPc99aAhEAKYZIW5nshgdPIAfEfZDL7mvBqVMCfdk8q8atmoUZ3+VCA5vCBHRXcIXdO+e3Q2+902rKhU4n1YpaDfmfkdCInSSQRoHLQfU83hUu0XaM7el+TuuwFgiJ2F2jYCe5mtWPg2BIkitROohHLK19SoFv3Zix07PC7CitpoWcSyFFTG4wttZLEp71CZz7eh01XdSXs8bCL6MLrSBEfiLj6rYXgMrj0CVtCR6OEYNvXbn0nz/2osVFcQF1CW+CHXoL5dp9A9rcPH8rfZoVqcrDPhruIIpNbrHBivsrV2m/ENCjq+5t8Iu3Yj1Z/yQU7tJ4eCf6U6JyGkyhcll2wq7OZQMZIj/0THC0XQRlHvf+ODwnN8ywyOWUXjFJG+I5ZdvlAguwlZYUVpZID2yyot6J41pyyDv8+D3MHcDrUN4RHUaPteGoDAN1sK6GS7rXO3TgJRNxrH09pXmSc5ZmObBSjpmBqcfI8UnpBTVtEkucIQCTUQ5loaQ0ui9BpkU3NnLuJNqwXejAZ+HIuyGEIvBU6EmH1IX4LxnH9fwMPJpzfAARF485HG4Gi8a8ymhWKpDs/xOsBtE3EZ9keuhZ9YKQhRUO+8MDUKN8K2d3tWWpMurgdnvliIILKKjMw3uZyUAVLyblAAFe9kZQQrg3ALQmEXwNFtzx5N2AksBvbgWc1/50LkuQw0oGQVJt6taOIuSXbKQF2iS0CS87VzkJS97Ifs3OWe5Xevkl+I0ezz8ILjsLjDA/Bd2jcdWe0i34sTktV0Q84bBMAA0QEBNvCdueHl6pcgT+Sm5TSAgthVClxbz2bkLGPm++WAOMhavL4IYAyEkMmpZFieqVVk6HrEBEjmsQuct9DodShGn76x/F7WZoCwvC3hvjTjJ2FZE2b8ikOYfQtY05cpR07ztPdDBK5yNDVX/1Sjd4AxKo08xLz6IZ87qtAr4U1Ps60HQ34r7QUQBSc45vvS+GtDwfyT1WAat4wDZ8utxCdhE4S+d9UQx3ODP/p75ER8F1XZrnvnurFVTSj843pHTw/toeC72rFX0CACb6Ke6XWmMcz9AatSVSDBxajsGVOEUFP','\n',char(10)),0,NULL);
INSERT INTO exchanges VALUES(2,'74b10e0e8252e29f099d89d0fee8d375','663e78b88296724fdcd34','{"type":"remember","conversation":{"messages":[{"type":"user","text":"这是收据。","attachments":[{"reference":"attachment://09350f7056d29966","name":"receipt.txt","mime_type":"text/plain","bytes":9}]},{"type":"assistant","text":"收到。","usage":{"input_tokens":278,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"}],"earlier":{}},"hand":["login","order","pay_back"]}',0,NULL);
INSERT INTO exchanges VALUES(3,'74b10e0e8252e29f099d89d0fee8d375','663e78b88f70901004944','{"type":"remember","conversation":{"messages":[]},"hand":[]}',-1,NULL);
INSERT INTO exchanges VALUES(4,'74b10e0e8252e29f099d89d0fee8d375','663e78b88fac512f50ff6','{"type":"remember","conversation":{"messages":[{"type":"assistant","text":"We will send another."}]},"hand":[]}',-1,NULL);
INSERT INTO exchanges VALUES(5,'1f134a2cfcebe7004cbffc2b9f742c10','663e78b8908012e9e1715','{"type":"remember","conversation":{"messages":[{"type":"user","text":"退了吧"},{"type":"assistant","calls":[{"id":"call_1","name":"pay_back","arguments":"{}"}],"usage":{"input_tokens":199,"output_tokens":11,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"scripted","prefix":"181a4c81f8e21420c5edfe0323692814/0"},{"type":"result","call_id":"call_1","name":"pay_back","content":"{\"ok\":false,\"error\":{\"kind\":\"permission\",\"message\":\"This call was put to a person, and goes no further until they decide.\",\"hint\":\"Do not make it again, unless the user says that it was cancelled. Tell the user that it waits.\"}}","ok":false}],"earlier":{}},"hand":["login","order","pay_back"]}',0,NULL);
CREATE TABLE failure_streaks (
    skill TEXT PRIMARY KEY,
    failures INTEGER NOT NULL,
    last_failure DOUBLE PRECISION NOT NULL
);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,     -- SHA-256 of the secret, which is never stored
    kind TEXT NOT NULL,              -- api, link or console
    user_id TEXT NOT NULL,
    access TEXT NOT NULL,            -- its rights and grants
    note TEXT NOT NULL,
    parent TEXT,                     -- the API token that a console session was opened with
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);
INSERT INTO tokens VALUES('9b34ca5f9e6b','69b5144f5b7fb5220eca742100018b16cebec67c11f9962588390cebd29d1cc8','api','u1','[["call"],["refunds"]]','',NULL,1798695991.0459315776,NULL);
CREATE TABLE idempotency (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,           -- a digest of what was asked
    run TEXT NOT NULL,
    owner TEXT NOT NULL,             -- the process that is starting the run
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (user_id, key)
);
INSERT INTO idempotency VALUES('u2','m1','096173fd:8b22c728496cb6cd2a229a6194d99d54','663e78b8908012e9e1715','0ee376765b633452',1798695989.8739020824);
CREATE TABLE chat_turns (
    id TEXT PRIMARY KEY,             -- that of its run, unless the message answered a question of an earlier one
    run TEXT NOT NULL,
    speaker TEXT NOT NULL,           -- a digest of the user, and of whatever else the client tells its chats apart by
    said TEXT NOT NULL,              -- a digest of the message
    earlier TEXT NOT NULL,           -- short digests of the exchanges before it, joined
    answer TEXT NOT NULL,            -- a digest of the text that the client was given whole, or empty
    session_id TEXT NOT NULL,
    message_id TEXT NOT NULL
);
CREATE TABLE choices (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    active TEXT NOT NULL,            -- the choice holds only while this version is the active one
    chosen TEXT NOT NULL,
    PRIMARY KEY (model, skill, active)
);
CREATE TABLE claims (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL UNIQUE,
    id TEXT NOT NULL,                -- new at each take-over; every write of the run's process names it
    queue TEXT                       -- the scope of its conversation, if it takes turns in one
);
CREATE TABLE writes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    subject TEXT NOT NULL DEFAULT '',  -- a digest of the conversation and the skill
    fingerprint TEXT NOT NULL,         -- of those and the values of the arguments
    request TEXT NOT NULL DEFAULT '',  -- the user's message that it serves
    origin TEXT NOT NULL DEFAULT '',   -- the model's call, or the direct call, that led to it
    claim TEXT NOT NULL DEFAULT '',
    owner TEXT NOT NULL DEFAULT '',    -- the process that began it
    UNIQUE (run, key)
);
INSERT INTO writes VALUES(1,'663e78b84de8e37e73592','turn/0/call/1/invoke.0','made','8ca5c5e224e5f03af1e379299ac31221','096173fd:29f2be7587df0c449df2c75a5a5663d6','663e78b84de8e37e73592','663e78b84de8e37e73592/turn/0/call/1','ba5df4795fc00743','0ee376765b633452');
INSERT INTO writes VALUES(2,'663e78b87d8879abc2281','call/conclude','open','3cccd160e7f4185209db52199bfabd0c','8b2454ee467d027f84e13e57b7e6ffdc','663e78b87d8879abc2281','663e78b87d8879abc2281/call','dc025e8ac1ef27f7','0ee376765b633452');
INSERT INTO writes VALUES(3,'663e78b8908012e9e1715','turn/0/call/0/invoke.0','settled','b6c7633a45bb65a8eae426dcddfc37dc','91080d38709992769c1cb8867a949520','663e78b8908012e9e1715','663e78b8908012e9e1715/turn/0/call/0','f7f63acf8823edd7','0ee376765b633452');
CREATE TABLE files (
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,         -- a digest of the next three
    name TEXT NOT NULL,
    mime_type TEXT NOT NULL,
    content BLOB NOT NULL,
    stored DOUBLE PRECISION NOT NULL,  -- most recently
    PRIMARY KEY (user_id, reference)
);
INSERT INTO files VALUES('u2','attachment://09350f7056d29966','receipt.txt','text/plain',X'746561706f742c2032',1798695989.8161752223);
CREATE TABLE file_uses (
    run TEXT NOT NULL,
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (run, reference)
);
INSERT INTO file_uses VALUES('663e78b88296724fdcd34','u2','attachment://09350f7056d29966');
CREATE TABLE hand_offs (
    scope TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    noted_in TEXT NOT NULL,          -- the run that records it, with the reason
    finishing TEXT NOT NULL          -- the claim of the message that was being answered, which may still be
);
INSERT INTO hand_offs VALUES('74b10e0e8252e29f099d89d0fee8d375','u2','663e78b88f70901004944','');
CREATE TABLE word_uses (
    word TEXT NOT NULL,              -- a keyed digest
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (word, user_id)
);
CREATE TABLE places (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    rank BIGINT NOT NULL,      -- work that outlives its call has a row of its own, with that call's rank
    owner TEXT NOT NULL,       -- the place is free once this process has died
    run TEXT NOT NULL,
    claim TEXT NOT NULL,       -- if not empty, it is also free once the run no longer has this claim
    overdue INTEGER NOT NULL
);
CREATE TABLE starts (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    UNIQUE (skill, number)
);
CREATE TABLE unsettled_keys (
    fingerprint TEXT PRIMARY KEY,  -- these two as in `writes`
    origin TEXT NOT NULL,
    run TEXT NOT NULL,
    key TEXT NOT NULL
);
CREATE TABLE outside_calls (
    mark TEXT PRIMARY KEY,           -- a digest of the caller, the request and the call, with or without its result
    run TEXT NOT NULL,
    session TEXT NOT NULL,
    message_id TEXT NOT NULL
);
CREATE TABLE updates (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    stop TEXT NOT NULL,              -- tells the stops of one run apart
    UNIQUE (run, stop)
);
CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    rolled_back INTEGER NOT NULL,
    prompt TEXT,                     -- its version of the system prompt
    data TEXT NOT NULL
);
INSERT INTO releases VALUES(1,'first',0,NULL,'{"digest":"e2ccc95d8e27e4c0af75f49ba8123f90","created":1798695989.5846817,"skills":{"give_back":"1.0.0","login":"1.0.0","order":"1.0.0","pay_back":"1.0.0","refund":"1.0.0"}}');
CREATE TABLE synced (
    skill TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    place TEXT NOT NULL,             -- its file within the project
    listed INTEGER NOT NULL          -- the source is one of those in the settings
);
INSERT INTO synced VALUES('pay_back','skills','skills/cards.py',0);
INSERT INTO synced VALUES('give_back','skills','skills/give_back.yaml',0);
INSERT INTO synced VALUES('login','skills','skills/login.yaml',0);
INSERT INTO synced VALUES('order','skills','skills/shop.py',0);
INSERT INTO synced VALUES('refund','skills','skills/shop.py',0);
CREATE TABLE results (
    reference TEXT NOT NULL,
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, reference)
);
INSERT INTO results VALUES('result://f37b1c9e3a303fe0','u1','663e78b84de8e37e73592','{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}');
CREATE TABLE run_terms (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL UNIQUE,
    terms TEXT NOT NULL              -- joined by spaces
);
INSERT INTO run_terms VALUES(1,'663e78b84de8e37e73592','0xa6f72646572 0xo6f72646572 0xa6c6f67696e 0xo6c6f67696e a 17 到 哪 了 到哪 哪了 my pass passw passwo passwor password is 已 发 货 已发 发货');
INSERT INTO run_terms VALUES(2,'663e78b87d8879abc2281','0xa676976655f6261636b 0xo676976655f6261636b 0xa6f72646572 0xa726566756e64 give back a 17');
INSERT INTO run_terms VALUES(3,'663e78b88296724fdcd34','这 是 收 据 这是 是收 收据 到 收到');
INSERT INTO run_terms VALUES(4,'663e78b8908012e9e1715','0xa7061795f6261636b 0xo7061795f6261636b 退 了 吧 退了 了吧');
CREATE TABLE secrets (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,            -- concealed with the key
    run TEXT NOT NULL,               -- the last to use it
    data TEXT NOT NULL,
    UNIQUE (scope, digest)
);
INSERT INTO secrets VALUES(1,'aee37656ea72556c6ae708e3401ef7e2','096173fd:f59dd938e7da6f10e7d5e3aa1fa9f84f','663e78b84de8e37e73592',replace('"***"\n096173fd:rFRBjeqhkpjXU1qU/KNtMAafUPvNxBSvOML3T3wmexpIVk5ltgSwfYYgqV86zkw7kbjGOKJCZa2a4hibm0DieEMs3nGVjJcqP6H/UQsXieH5rasL1Y/4x8jMFAwG/5ek1Ckn5ay7kDc=','\n',char(10)));
CREATE TABLE sign_ins (
    name TEXT NOT NULL,
    user_id TEXT NOT NULL,           -- empty for runs that have no user
    data TEXT NOT NULL,              -- encrypted
    expires DOUBLE PRECISION,
    PRIMARY KEY (name, user_id)
);
CREATE TABLE signals (
    seq INTEGER PRIMARY KEY,
    sender TEXT NOT NULL,
    topic TEXT NOT NULL
);
INSERT INTO signals VALUES(1,'0ee376765b633452','run/663e78b84de8e37e73592');
INSERT INTO signals VALUES(2,'0ee376765b633452','run/663e78b84de8e37e73592');
INSERT INTO signals VALUES(3,'0ee376765b633452','conversation/7e2');
INSERT INTO signals VALUES(4,'0ee376765b633452','run/663e78b87d8879abc2281');
INSERT INTO signals VALUES(5,'0ee376765b633452','paused');
INSERT INTO signals VALUES(6,'0ee376765b633452','run/663e78b88296724fdcd34');
INSERT INTO signals VALUES(7,'0ee376765b633452','conversation/375');
INSERT INTO signals VALUES(8,'0ee376765b633452','conversation/375');
INSERT INTO signals VALUES(9,'0ee376765b633452','conversation/375');
INSERT INTO signals VALUES(10,'0ee376765b633452','run/663e78b8908012e9e1715');
INSERT INTO signals VALUES(11,'0ee376765b633452','run/663e78b8908012e9e1715');
INSERT INTO signals VALUES(12,'0ee376765b633452','conversation/c10');
INSERT INTO signals VALUES(13,'0ee376765b633452','paused');
CREATE TABLE payloads (
    run TEXT NOT NULL,
    digest TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (run, digest)
);
CREATE TABLE attempts (
    run TEXT NOT NULL,
    claim TEXT NOT NULL,
    key TEXT NOT NULL,
    attempt INTEGER NOT NULL,        -- Temporal's number for the latest
    reruns INTEGER NOT NULL,         -- those that began, less those that ended for a known reason
    PRIMARY KEY (run, claim, key)
);
CREATE TABLE untrusted_runs (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (scope, run)
);
INSERT INTO untrusted_runs VALUES('74b10e0e8252e29f099d89d0fee8d375','663e78b88296724fdcd34');
CREATE TABLE skill_usage (
    skill TEXT NOT NULL,
    cohort INTEGER NOT NULL,         -- one of a few groups into which all users fall, so it names nobody
    other TEXT NOT NULL,
    together BIGINT NOT NULL,        -- runs that called both
    follows BIGINT NOT NULL,         -- times that `other` was the next to be called
    PRIMARY KEY (skill, cohort, other)
);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','term_index','term_index',0,'CREATE VIRTUAL TABLE term_index USING fts5(
    terms, content = run_terms, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0
)');
CREATE TABLE IF NOT EXISTS 'term_index_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO term_index_data VALUES(1,X'');
INSERT INTO term_index_data VALUES(10,X'00000000000000');
CREATE TABLE IF NOT EXISTS 'term_index_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS 'term_index_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO term_index_config VALUES('version',4);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('writes',3);
INSERT INTO sqlite_sequence VALUES('secrets',1);
INSERT INTO sqlite_sequence VALUES('audit',9);
INSERT INTO sqlite_sequence VALUES('claims',4);
INSERT INTO sqlite_sequence VALUES('steps',23);
INSERT INTO sqlite_sequence VALUES('exchanges',5);
INSERT INTO sqlite_sequence VALUES('run_terms',4);
CREATE INDEX cases_by_question ON cases (question);
CREATE INDEX skills_by_revision ON skills (revision);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX runs_by_session ON runs (session_id, id) WHERE session_id IS NOT NULL;
CREATE INDEX runs_not_done ON runs (status, id) WHERE status <> 'done';
CREATE INDEX exchanges_by_scope ON exchanges (scope, seq);
CREATE INDEX idempotency_by_age ON idempotency (created);
CREATE INDEX chat_turns_by_message ON chat_turns (speaker, said, id);
CREATE INDEX chat_turns_by_session ON chat_turns (session_id, id);
CREATE INDEX chat_turns_by_run ON chat_turns (run);
CREATE INDEX claims_by_queue ON claims (queue, seq) WHERE queue IS NOT NULL;
CREATE INDEX approvals_by_fingerprint ON approvals (fingerprint);
CREATE INDEX writes_by_fingerprint ON writes (fingerprint, seq);
CREATE INDEX writes_made_by_request ON writes (request, fingerprint) WHERE state = 'made';
CREATE INDEX writes_made_by_subject ON writes (subject, seq) WHERE state = 'made';
CREATE INDEX writes_unsettled ON writes (subject) WHERE state IN ('started', 'open', 'unknown', 'passed', 'withheld');
CREATE INDEX file_uses_by_file ON file_uses (user_id, reference);
CREATE INDEX word_uses_by_run ON word_uses (run);
CREATE INDEX hints_by_run ON hints (run) WHERE run IS NOT NULL;
CREATE INDEX places_in_order ON places (skill, rank);
CREATE INDEX outside_calls_by_run ON outside_calls (run);
CREATE INDEX approvals_by_expiry ON approvals (expires) WHERE decision IS NULL AND expires IS NOT NULL;
CREATE INDEX runs_unfinished ON runs (session_id) WHERE status IN ('running', 'paused') AND session_id IS NOT NULL;
CREATE INDEX runs_by_release ON runs (release_name, id) WHERE release_name IS NOT NULL;
CREATE INDEX results_by_reference ON results (reference);
CREATE INDEX runs_by_start ON runs (started, id);
CREATE INDEX secrets_in_order ON secrets (scope, seq);
CREATE INDEX sign_ins_by_user ON sign_ins (user_id);
CREATE INDEX untrusted_runs_by_run ON untrusted_runs (run);
CREATE TRIGGER terms_added AFTER INSERT ON run_terms WHEN new.seq >= (SELECT terms_indexed FROM meta) + 128 BEGIN
    INSERT INTO term_index (rowid, terms) SELECT seq, terms FROM run_terms WHERE seq > (SELECT terms_indexed FROM meta);
    UPDATE meta SET terms_indexed = new.seq;
END;
CREATE TRIGGER terms_changed AFTER UPDATE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    INSERT INTO term_index (rowid, terms) VALUES (new.seq, new.terms);
END;
CREATE TRIGGER terms_deleted AFTER DELETE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    UPDATE meta SET terms_erased = 1;
END;
PRAGMA writable_schema=OFF;
COMMIT;
